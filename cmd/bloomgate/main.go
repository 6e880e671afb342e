// Command bloomgate builds, checks and serves Bloom filters. Run "bloomgate help", or see
// docs/command-line.md.
package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/redis/go-redis/v9/logging"

	"github.com/bloomgate/bloomgate/cmd/bloomgate/internal/cli"
	"github.com/bloomgate/bloomgate/internal/errs"
)

func main() { os.Exit(run()) }

// exitStatus is an outcome that needs no message, such as a check that found nothing.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

func run() int {
	logging.Disable() // go-redis would print what its errors say anyway
	err := newRoot().Execute()
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	fmt.Fprintln(os.Stderr, "bloomgate:", cli.HidePasswords(errs.Message(err, errs.AsFlag), os.Args[1:]...))
	return 2
}
