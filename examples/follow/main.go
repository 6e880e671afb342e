// Command follow guards a table that is written with plain SQL. It starts a PostgreSQL of its own.
package main

import (
	"context"
	"log"
	"os"
	"os/signal"
	"testing"

	"github.com/bloomgate/bloomgate/internal/testenv"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := testenv.Run(func(t testing.TB) error {
		return demonstrate(ctx, testenv.Postgres(t).NewDatabase(t).URL, os.Stdout)
	})
	if stop(); err != nil {
		log.Fatal(err)
	}
}
