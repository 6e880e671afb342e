package job

import (
	"context"
	"errors"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/redisengine"
	"github.com/bloomgate/bloomgate/internal/redisurl"
)

// List finds the filters in a Redis. One that cannot be read is listed with that as its problem.
func List(ctx context.Context, address *redisurl.Address) (map[string]redisengine.Status, error) {
	client, err := address.Connect(ctx)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	names, err := redisengine.List(ctx, client)
	if err != nil {
		return nil, err
	}
	statuses := map[string]redisengine.Status{}
	for _, name := range names {
		engine, err := redisengine.Attach(client, name, address.Options)
		if err != nil {
			continue // no filter could have that name
		}
		switch status, err := engine.Status(ctx); {
		case err == nil:
			statuses[name] = status
		case errors.Is(err, bloomgate.ErrCorrupt), errors.Is(err, bloomgate.ErrIncompatible):
			statuses[name] = redisengine.Status{Problem: errors.Unwrap(err)}
		case !errors.Is(err, redisengine.ErrNotFound): // it has gone since
			return nil, err
		}
	}
	return statuses, nil
}
