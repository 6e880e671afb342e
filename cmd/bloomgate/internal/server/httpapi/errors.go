package httpapi

import (
	"cmp"
	"errors"
	"net/http"
	"strings"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store"
	"github.com/bloomgate/bloomgate/internal/errs"
	"github.com/bloomgate/bloomgate/internal/keyreader"
	"github.com/bloomgate/bloomgate/internal/spell"
)

var (
	errUnauthorized = errors.New("send the server's token as Authorization: Bearer TOKEN")
	errForbidden    = errors.New("forbidden")
)

// problem is the body of every error. A code keeps its meaning; the words may change.
type problem struct {
	Code  string `json:"code"`
	Error string `json:"error"`
}

// meanings are tried in order, as an error may wrap more than one.
var meanings = []struct {
	err    error
	status int
	code   string
}{
	{errUnauthorized, http.StatusUnauthorized, "unauthorized"},
	{errForbidden, http.StatusForbidden, "forbidden"},
	{errSlow, http.StatusRequestTimeout, "too_slow"},
	{store.ErrNotFound, http.StatusNotFound, "not_found"},
	{store.ErrExists, http.StatusConflict, "exists"},
	{store.ErrBusy, http.StatusConflict, "busy"},
	{store.ErrFull, http.StatusConflict, "full"},
	{errors.ErrUnsupported, http.StatusConflict, "unsupported"},
	{store.ErrLimit, http.StatusRequestEntityTooLarge, "too_large"},
	{keyreader.ErrTooLarge, http.StatusRequestEntityTooLarge, "too_large"},
	{spell.ErrTooMany, http.StatusRequestEntityTooLarge, "too_large"},
	{store.ErrNoRoom, http.StatusInsufficientStorage, "no_room"},
	{bloomgate.ErrTooLarge, http.StatusInsufficientStorage, "no_room"},
	{bloomgate.ErrNotReady, http.StatusServiceUnavailable, "not_ready"},
	{bloomgate.ErrInvalidKey, http.StatusBadRequest, "invalid_key"},
	{store.ErrInvalid, http.StatusBadRequest, "invalid"},
}

// problemOf takes an unknown error, such as an unreachable Redis, to mean that the server cannot know.
func problemOf(err error) (status int, p problem) {
	for _, m := range meanings {
		if errors.Is(err, m.err) {
			return m.status, problem{m.code, errs.Message(err, asParameter)}
		}
	}
	return http.StatusServiceUnavailable, problem{"unavailable", errs.Message(err, asParameter)}
}

func fail(w http.ResponseWriter, err error) {
	status, p := problemOf(err)
	w.Header().Del("Content-Disposition")
	if status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	_ = reply(w, status, p) // the client has gone
}

// asParameter writes an option as a query has it.
func asParameter(o errs.Option) string {
	return strings.ReplaceAll(o.Name, "-", "_") + "=" + cmp.Or(o.Value, "true")
}
