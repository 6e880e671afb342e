package httpapi

import (
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/server/service"
)

func (c *call) authorize(needed service.Role) error {
	kind, token, _ := strings.Cut(c.r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(kind, "Bearer") {
		token = ""
	}
	switch role := c.Policy.Role(strings.TrimSpace(token)); {
	case role >= needed:
		return nil
	case role == service.Stranger:
		return errUnauthorized
	}
	return fmt.Errorf("%w: this token is read-only", errForbidden)
}

// sameOrigin keeps other sites' pages from using a browser to reach the server.
func (a *API) sameOrigin(next http.Handler) http.Handler {
	protection := http.NewCrossOriginProtection()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
		if err := protection.Check(r); err != nil {
			fail(w, r, fmt.Errorf("%w: %w", errForbidden, err))
		} else if host := (&url.URL{Host: r.Host}).Hostname(); a.Policy.Token == "" && !a.knownAs(host) {
			fail(w, r, fmt.Errorf("%w: a server with no token is not called %q unless it has --allow-host for that name", errForbidden, host))
		} else {
			next.ServeHTTP(w, r)
		}
	})
}

// knownAs stops DNS rebinding: a site that points its own name at this server is its own origin.
// With a token there is no need, since such a page does not have it.
func (a *API) knownAs(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil || strings.EqualFold(host, "localhost") ||
		slices.ContainsFunc(a.Hosts, func(allowed string) bool { return strings.EqualFold(allowed, host) })
}
