package store

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/quota"
	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/store/javaformat"
	"github.com/bloomgate/bloomgate/internal/httpwire"
	"github.com/bloomgate/bloomgate/internal/redisengine"
	"github.com/bloomgate/bloomgate/internal/redisurl"
)

// Place is where a command's argument says that a filter is.
type Place struct {
	Store Store
	Name  string
	label string
}

// String is the argument without any password.
func (p Place) String() string { return p.label }

// Open opens the filter.
func (p Place) Open(ctx context.Context) (Filter, error) {
	filter, err := p.Store.Open(ctx, p.Name)
	if !errors.Is(err, ErrNotFound) {
		return filter, err
	}
	if r, ok := p.Store.(*Redis); ok && r.Client.Exists(ctx, p.Name).Val() > 0 {
		return nil, fmt.Errorf("%s: %w, but there is a key of that name; for a Java service's filter give --format redisson or java-bitmap", p, ErrNotFound)
	}
	return nil, fmt.Errorf("%s: %w; make it with 'bloomgate build'", p, ErrNotFound)
}

// Options is what a place needs besides its address.
type Options struct {
	// Notify tells the user of a wait.
	Notify func(format string, args ...any)
	// Java says which Java format the filter has, if any.
	Java javaformat.Flags
	// Token is for a bloomgate server.
	Token string
	// Server says that the address names a server and no filter.
	Server bool
}

// Locate reads a command's FILTER or SERVER argument. It does not touch the filter.
func Locate(ctx context.Context, address string, o Options) (Place, error) {
	java := o.Java != javaformat.Flags{}
	switch {
	case httpwire.Is(address) && java:
		return Place{}, errors.New("a bloomgate server has no filters in Java's formats; leave --format out")
	case httpwire.Is(address):
		return locateRemote(address, o)
	case redisurl.Is(address):
		return locateRedis(ctx, address, o)
	case o.Server:
		return Place{}, errors.New("this takes a server, such as redis://localhost:6379 or http://localhost:8480; for a file, use 'bloomgate info'")
	case address == "":
		return Place{}, errors.New("the filter's name is empty")
	case address == "-":
		return Place{}, errors.New("the filter comes first, and must be a path or a URL; - is for reading keys")
	case strings.Contains(address, "://"):
		return Place{}, errors.New("a filter is a path, or a URL that starts with redis://, rediss://, http:// or https://")
	case java:
		guava, err := newGuavaFiles(o)
		return Place{guava, address, address}, err
	}
	return Place{&files{notify: o.Notify, read: (*file).readOwn, sharded: true}, address, address}, nil
}

func locateRedis(ctx context.Context, address string, o Options) (Place, error) {
	parse, java := redisurl.Parse, o.Java != javaformat.Flags{}
	if o.Server {
		parse = redisurl.ParseServer
	}
	a, err := parse(address)
	if err == nil && java {
		if o.Java, err = o.Java.For(true); err == nil && a.Options != (redisengine.Options{}) {
			err = errors.New("rollback and wait apply only to bloomgate's own filters")
		}
	}
	if err != nil {
		return Place{}, err
	}
	client, err := a.Connect(ctx)
	if java {
		return Place{javaInRedis{client: client, flags: o.Java}, a.Name, a.String()}, err
	}
	return Place{&Redis{Client: client, Options: a.Options, Memory: quota.Unlimited()}, a.Name, a.String()}, err
}
