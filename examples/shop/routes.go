package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strconv"

	"github.com/nyaruka/phonenumbers"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/guard"
	"github.com/bloomgate/bloomgate/normalize"
)

var errBadRequest = errors.New("bad request")

type object = map[string]any

func (s *shop) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST /users", route(http.StatusCreated, s.postUser))
	mux.Handle("GET /users/{id}", route(http.StatusOK, s.getUser))
	mux.Handle("PUT /users/{id}/phone", route(http.StatusOK, s.putPhone))
	mux.Handle("GET /users/{id}/feed", route(http.StatusOK, s.getFeed))
	mux.Handle("GET /phones/{phone}", route(http.StatusOK, s.getPhone))
	mux.Handle("POST /blocked", route(http.StatusCreated, s.postBlocked))
	mux.Handle("GET /stats", route(http.StatusOK, s.getStats))
	return http.MaxBytesHandler(mux, 4096)
}

func (s *shop) postUser(r *http.Request) (user, error) {
	phone, err := subscriberIn(r)
	if err != nil {
		return user{}, err
	}
	return s.signUp(r.Context(), phone)
}

func (s *shop) getUser(r *http.Request) (user, error) {
	id, err := strconv.ParseUint(r.PathValue("id"), 10, 63)
	if err != nil {
		return user{}, fmt.Errorf("%w: an id is a whole number below 2^63", errBadRequest)
	}
	return s.users.Get(r.Context(), userKey(int64(id)))
}

func (s *shop) putPhone(r *http.Request) (user, error) {
	phone, err := subscriberIn(r)
	if err != nil {
		return user{}, err
	}
	u, err := s.getUser(r)
	if err != nil {
		return user{}, err
	}
	return s.setPhone(r.Context(), u.ID, phone)
}

// ranked stands for what a recommender would pick, best first.
var ranked = func() (articles []string) {
	for i := range 500 {
		articles = append(articles, "article-"+strconv.Itoa(i+1))
	}
	return articles
}()

func (s *shop) getFeed(r *http.Request) (object, error) {
	u, err := s.getUser(r)
	if err != nil {
		return nil, err
	}
	page, err := s.feed.Take(r.Context(), userKey(u.ID), 10, ranked...)
	return object{"articles": append([]string{}, page...)}, err
}

func (s *shop) getPhone(r *http.Request) (object, error) {
	phone, err := normalize.Key(phoneScheme, r.PathValue("phone"))
	if err != nil {
		return nil, err
	}
	taken, err := s.phones.Exists(r.Context(), phone)
	if err != nil {
		return nil, err
	}
	blocked, err := s.blocked.has(r.Context(), phone)
	return object{"phone": phone, "taken": taken, "blocked": blocked}, err
}

func (s *shop) postBlocked(r *http.Request) (object, error) {
	phone, err := phoneIn(r)
	if err != nil {
		return nil, err
	}
	return object{"phone": phone}, s.blocked.report(r.Context(), phone)
}

func (s *shop) getStats(*http.Request) (object, error) {
	return object{"db_queries": s.db.queries.Load(), "users": s.users.Stats(), "phones": s.phones.Stats()}, nil
}

// phoneIn reads the number in a request's body. Numbers are spelled here, at the door, so that
// the tables hold one spelling of each.
func phoneIn(r *http.Request) (string, error) {
	var body struct{ Phone string }
	if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
		return "", fmt.Errorf(`%w: send {"phone": "NUMBER"}: %w`, errBadRequest, err)
	}
	return normalize.Key(phoneScheme, body.Phone)
}

// subscriberIn also refuses short codes and extensions. They can be blocked, so the scheme reads
// them, but they are nobody's own number.
func subscriberIn(r *http.Request) (string, error) {
	phone, err := phoneIn(r)
	if err != nil {
		return "", err
	}
	number, err := phonenumbers.Parse(phone, "")
	if err != nil || number.GetExtension() != "" || phonenumbers.IsPossibleNumberWithReason(number) != phonenumbers.IS_POSSIBLE {
		return "", fmt.Errorf("%w: %s is not a subscriber's number", errBadRequest, phone)
	}
	return phone, nil
}

// route answers in JSON: with status and the result of handle, or with its error.
func route[T any](status int, handle func(*http.Request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		result, err := handle(r)
		switch {
		case err == nil:
			reply(w, status, result)
		case errors.Is(err, errBadRequest) || errors.Is(err, bloomgate.ErrInvalidKey):
			reply(w, http.StatusBadRequest, object{"error": err.Error()})
		case errors.Is(err, guard.ErrNotFound):
			reply(w, http.StatusNotFound, object{"error": "no such user"})
		case errors.Is(err, errTaken):
			reply(w, http.StatusConflict, object{"error": err.Error()})
		default:
			slog.Warn("a request failed", "route", r.Pattern, "error", err)
			reply(w, http.StatusServiceUnavailable, object{"error": "try again later"})
		}
	}
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // fails only if the client has left
}
