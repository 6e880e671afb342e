package httpapi

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/quota"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store"
	"github.com/bloomgate/bloomgate/internal/errs"
	"github.com/bloomgate/bloomgate/internal/httpwire"
	"github.com/bloomgate/bloomgate/internal/keyreader"
	"github.com/bloomgate/bloomgate/internal/scheme"
	"github.com/bloomgate/bloomgate/internal/spell"
)

var (
	errUnauthorized = errors.New("send the server's token as Authorization: Bearer TOKEN")
	errForbidden    = errors.New("forbidden")
	errNoSource     = fmt.Errorf("%w: the server knows no source of this filter; declare it in --config, or PUT its keys", errors.ErrUnsupported)
)

// An error may wrap several meanings, and the first counts.
var meanings = []struct {
	err    error
	status int
	code   string
}{
	{errUnauthorized, http.StatusUnauthorized, "unauthorized"},
	{errForbidden, http.StatusForbidden, "forbidden"},
	{errSlow, http.StatusRequestTimeout, "too_slow"},
	// A guard lets a write through if its filter is missing, for the next rebuild to find. This one has begun.
	{store.ErrBuilding, http.StatusServiceUnavailable, "not_ready"},
	{store.ErrNotFound, http.StatusNotFound, "not_found"},
	{store.ErrExists, http.StatusConflict, "exists"},
	{store.ErrDeclared, http.StatusConflict, "declared"},
	{store.ErrBusy, http.StatusConflict, "busy"},
	{store.ErrFull, http.StatusConflict, "full"},
	{errs.ErrShrunk, http.StatusConflict, "shrunk"},
	{store.ErrWouldShed, http.StatusConflict, "would_shed"},
	{store.ErrAbsent, http.StatusConflict, "absent"},
	{errors.ErrUnsupported, http.StatusConflict, "unsupported"},
	{httpwire.ErrLimit, http.StatusRequestEntityTooLarge, "too_large"},
	{keyreader.ErrTooLarge, http.StatusRequestEntityTooLarge, "too_large"},
	{spell.ErrTooMany, http.StatusRequestEntityTooLarge, "too_large"},
	{quota.ErrNoRoom, http.StatusInsufficientStorage, "no_room"},
	{bloomgate.ErrTooLarge, http.StatusInsufficientStorage, "no_room"},
	{bloomgate.ErrNotReady, http.StatusServiceUnavailable, "not_ready"},
	{bloomgate.ErrInvalidKey, http.StatusBadRequest, "invalid_key"},
	{store.ErrInvalid, http.StatusBadRequest, "invalid"},
}

// problemOf takes an unknown error, such as an unreachable Redis, to mean that the server cannot know.
func problemOf(r *http.Request, err error) (status int, p *httpwire.Problem) {
	write := asParameter
	if r.Header.Get(httpwire.AdviceHeader) == "flags" {
		write = errs.AsFlag
	}
	status, p = http.StatusServiceUnavailable, &httpwire.Problem{Code: "unavailable", Message: errs.Message(err, write)}
	for _, m := range slices.Backward(meanings) {
		if errors.Is(err, m.err) {
			status, p.Code = m.status, m.code
		}
	}
	p.Parameter = parameter(errs.Subject(err))
	if errors.Is(err, scheme.ErrNoRegion) {
		p.Parameter = "region"
	}
	if line, ok := errors.AsType[*keyreader.LineError](err); ok {
		p.Line = line.Line
	}
	if table, ok := errors.AsType[*keyreader.ColumnsError](err); ok {
		p.Headed = table.Headed
		for _, name := range table.Names[:min(len(table.Names), maxColumns)] {
			p.Columns = append(p.Columns, clip(strings.TrimSpace(name)))
		}
	}
	return status, p
}

// maxColumns is how many columns an error names.
const maxColumns = 100

func fail(w http.ResponseWriter, r *http.Request, err error) {
	status, p := problemOf(r, err)
	w.Header().Del("Content-Disposition")
	if status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	_ = reply(w, status, p) // the client has gone
}

func parameter(flag string) string { return strings.ReplaceAll(flag, "-", "_") }

// asParameter writes an option as a query has it.
func asParameter(o errs.Option) string {
	return parameter(o.Name) + "=" + cmp.Or(o.Value, "true")
}
