// Package redisurl reads the address of a filter in Redis and connects to its server.
// No error or String of it holds a password.
package redisurl

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/bloomgate/bloomgate/internal/redisengine"
)

const form = "redis://[USER:PASSWORD@]HOST:PORT[/DB]/NAME"

// Address is a server, and usually a filter on it.
type Address struct {
	Name    string
	Options redisengine.Options

	scheme         string
	user, password string
	addrs          []string // the host, and then those of ?addr=
	db             int
	master         string
}

// Is reports whether s is meant as a Redis address, and not as a path.
func Is(s string) bool {
	scheme, _, ok := strings.Cut(strings.ToLower(s), "://")
	return ok && (scheme == "redis" || scheme == "rediss")
}

// Parse reads the address of a filter.
func Parse(s string) (*Address, error) {
	a, path, err := parse(s)
	if err != nil {
		return nil, err
	}
	if db, name, ok := strings.Cut(path, "/"); ok && isNumber(db) {
		a.db, _ = strconv.Atoi(db)
		path = name
	} else if isNumber(path) {
		return nil, fmt.Errorf("%s names database %s and no filter: write /%[2]s/NAME, or /0/%[2]s for a filter of that name", a, path)
	}
	if a.Name, err = url.PathUnescape(path); err != nil || a.Name == "" {
		return nil, fmt.Errorf("%s names no filter: write %s", a, form)
	}
	return a, nil
}

// ParseServer reads an address that names no filter.
func ParseServer(s string) (*Address, error) {
	a, path, err := parse(s)
	if err != nil {
		return nil, err
	}
	if path != "" && !isNumber(path) {
		return nil, fmt.Errorf("this takes a server and no filter: write %s", a)
	}
	a.db, _ = strconv.Atoi(path)
	return a, nil
}

func isNumber(s string) bool {
	_, err := strconv.ParseUint(s, 10, 31)
	return err == nil
}

func parse(s string) (a *Address, path string, err error) {
	// A password with a bare / ? or # is read as the host and the path, so nothing of an address
	// is shown before it is known to have none. url.Parse's own errors quote it all.
	u, err := url.Parse(s)
	if !Is(s) || err != nil || u.Hostname() == "" || strings.Contains(s, "#") || strings.Contains(u.EscapedPath()+u.RawQuery, "@") {
		return nil, "", errors.New("cannot read the Redis address: write " + form +
			", with any / ? # @ % or space in the password or the name percent-encoded, such as %2F for /")
	}
	query, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return nil, "", errors.New("cannot read the options of the Redis address: write ?NAME=VALUE&NAME=VALUE")
	}
	a = &Address{scheme: u.Scheme, user: u.User.Username(), master: query.Get("master")}
	a.password, _ = u.User.Password()
	port := "6379"
	if a.master != "" {
		port = "26379"
	}
	a.addrs = append([]string{net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), port))}, query["addr"]...)
	for name := range query {
		if err := a.setOption(name, query[name]); err != nil {
			return nil, "", err
		}
	}
	return a, strings.Trim(u.EscapedPath(), "/"), nil
}

func (a *Address) setOption(name string, values []string) error {
	switch value := values[0]; name {
	case "master":
	case "addr":
		for _, addr := range values {
			if _, _, err := net.SplitHostPort(addr); err != nil {
				return errors.New("in the Redis address, addr takes HOST:PORT")
			}
		}
	case "rollback":
		if a.Options.AllowRollback = value == "allow"; value != "allow" {
			return errors.New("in the Redis address, rollback takes only the value allow")
		}
	case "wait":
		if a.Options.WaitReplicas, _ = strconv.Atoi(value); !isNumber(value) {
			return errors.New("in the Redis address, wait takes a number of replicas")
		}
	default:
		return fmt.Errorf("the Redis address has the option %q; it takes master, addr, rollback and wait", name)
	}
	return nil
}

// String is the address without its user and password: a lone word before the @ may be either.
func (a *Address) String() string {
	s := a.scheme + "://" + a.addrs[0]
	if first, _, _ := strings.Cut(a.Name, "/"); a.db != 0 || isNumber(first) {
		s += "/" + strconv.Itoa(a.db)
	}
	if a.Name != "" {
		s += "/" + a.Name
	}
	if a.master != "" {
		s += "?master=" + a.master
	}
	return s
}

// Connect makes a client of the right kind, and checks that the server answers.
func (a *Address) Connect(ctx context.Context) (redis.UniversalClient, error) {
	opts := &redis.UniversalOptions{
		Addrs: a.addrs, DB: a.db, MasterName: a.master, Username: a.user,
		Password:              cmp.Or(a.password, os.Getenv("BLOOMGATE_REDIS_PASSWORD"), os.Getenv("REDISCLI_AUTH")),
		SentinelPassword:      os.Getenv("BLOOMGATE_SENTINEL_PASSWORD"),
		ContextTimeoutEnabled: true,
		DialerRetries:         1, // a command is tried four times anyway
	}
	if a.scheme == "rediss" {
		opts.TLSConfig = &tls.Config{MinVersion: tls.VersionTLS12} // each connection takes its name from its address
	}
	client, err := a.connect(ctx, opts)
	if redis.IsAuthError(err) {
		return nil, fmt.Errorf("%s: %w (give USER:PASSWORD@ in the address, or set BLOOMGATE_REDIS_PASSWORD)", a, err)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", a, err)
	}
	return client, nil
}

// Valkey 9 lets a cluster have more databases, but go-redis's cluster client cannot select one.
var errClusterDatabase = errors.New("on a cluster only database 0 can be used; leave the number out")

func (a *Address) connect(ctx context.Context, opts *redis.UniversalOptions) (_ redis.UniversalClient, err error) {
	if a.master != "" {
		return answering(ctx, redis.NewFailoverClient(opts.Failover()))
	}
	for _, addr := range a.addrs {
		simple := opts.Simple()
		simple.Addr = addr
		var client redis.UniversalClient
		if client, err = answering(ctx, redis.NewClient(simple)); redis.HasErrorPrefix(err, "SELECT is not allowed") {
			return nil, errClusterDatabase
		} else if err != nil {
			continue
		}
		switch info := client.Info(ctx, "server").Val(); {
		case strings.Contains(info, "bloomgate_version:"):
			_ = client.Close()
			return nil, a.errOwnServer(addr, info)
		case strings.Contains(info, "_mode:cluster"):
			_ = client.Close()
			if a.db != 0 {
				return nil, errClusterDatabase
			}
			return answering(ctx, redis.NewClusterClient(opts.Cluster()))
		case strings.Contains(info, "_mode:sentinel"):
			_ = client.Close()
			return nil, errors.New("this is a Sentinel; add ?master=NAME")
		case len(a.addrs) > 1:
			_ = client.Close()
			return nil, errors.New("addr is for a cluster, or for Sentinel with master=NAME, and this is a single server")
		}
		return client, nil
	}
	return nil, err
}

// errOwnServer names the way to a bloomgate server, whose filters are no keys of a Redis.
func (a *Address) errOwnServer(addr, info string) error {
	_, rest, _ := strings.Cut(info, "bloomgate_http:")
	rest, _, _ = strings.Cut(rest, "\r")
	other, err := url.Parse(rest)
	if err != nil || other.Port() == "" {
		return errors.New("this is a bloomgate server, not Redis; give its HTTP address, as http://HOST:PORT")
	}
	host, _, _ := net.SplitHostPort(addr)
	other.Host, other.Path = net.JoinHostPort(host, other.Port()), a.Name
	return fmt.Errorf("this is a bloomgate server, not Redis; give %s", other)
}

func answering(ctx context.Context, client redis.UniversalClient) (redis.UniversalClient, error) {
	if err := client.Ping(ctx).Err(); err != nil {
		_ = client.Close()
		return nil, err
	}
	return client, nil
}
