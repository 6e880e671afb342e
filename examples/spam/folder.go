package main

import (
	"errors"
	"fmt"
	"net/mail"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/bloomgate/bloomgate/blocklist"
)

// eachMessage visits the messages of a folder, and those in its new and cur if it is a Maildir.
// A message that fails is reported and left where it is, so that it holds up no others.
func eachMessage(dir string, visit func(name string, m blocklist.Message) error) error {
	var failures error
	for _, sub := range []string{"", "new", "cur"} {
		files, err := os.ReadDir(filepath.Join(dir, sub))
		if err != nil && (sub == "" || !errors.Is(err, os.ErrNotExist)) {
			return fmt.Errorf("give a Maildir, or a folder with a file for each message: %w", err)
		}
		for _, file := range files {
			if file.IsDir() || strings.HasPrefix(file.Name(), ".") {
				continue
			}
			name := filepath.Join(sub, file.Name())
			path := filepath.Join(dir, name)
			if m, err := readMessage(path); err != nil {
				fmt.Fprintf(os.Stderr, "skipped %s: %v\n", path, err)
			} else if err := visit(name, m); err != nil {
				failures = errors.Join(failures, fmt.Errorf("%s: %w", path, err))
			}
		}
	}
	return failures
}

func readMessage(path string) (blocklist.Message, error) {
	file, err := os.Open(path)
	if err != nil {
		return blocklist.Message{}, err
	}
	defer file.Close()
	parsed, err := mail.ReadMessage(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return blocklist.Message{}, fmt.Errorf("it is not a mail: %w", err)
	}
	m, _ := blocklist.ReadMail(parsed) // spam is often malformed, and what could be read will do
	return m, nil
}

// move never replaces a message, as a rename would.
func move(from, to string) error {
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	if err := os.Link(from, to); err != nil {
		return err
	}
	return os.Remove(from)
}
