// Package javatest reads the vectors that were recorded from Java. It is for tests only.
package javatest

import (
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/bloomgate/bloomgate/internal/java"
)

// Load reads one section of a file of vectors, and fails the test if it has no rows.
func Load[Row any](t *testing.T, path, section string) (rows []Row) {
	t.Helper()
	var sections map[string]json.RawMessage
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, &sections)
	}
	if err == nil {
		err = json.Unmarshal(sections[section], &rows)
	}
	if err != nil || len(rows) == 0 {
		t.Fatalf("%s has %d rows of %s, and error %v", path, len(rows), section, err)
	}
	return rows
}

// Hex is bytes that a vector gives in hex.
type Hex []byte

// UnmarshalText implements encoding.TextUnmarshaler.
func (h *Hex) UnmarshalText(text []byte) (err error) {
	*h, err = hex.AppendDecode(nil, text)
	return err
}

// Input is a Java value in a vector.
type Input struct {
	Type    java.Type
	Value   string
	Repeat  string
	Times   int
	UTF16BE Hex
}

// Key is the value as a Set takes it.
func (in Input) Key() string {
	if in.Type == java.Bytes {
		raw, err := hex.DecodeString(in.Value)
		if err != nil {
			panic(err)
		}
		return string(raw)
	}
	text := []byte(in.Value + strings.Repeat(in.Repeat, in.Times))
	for i := 0; i < len(in.UTF16BE); i += 2 {
		text = java.AppendUnit(text, binary.BigEndian.Uint16(in.UTF16BE[i:]))
	}
	return string(text)
}

// Text is string number i of the filters in the vectors.
func Text(i int) string { return []string{"用户:", "user:", "😀"}[i%3] + strconv.Itoa(i) }

// Keys lists n keys from number first on.
func Keys(key func(int) string, first, n int) []string {
	keys := make([]string, n)
	for i := range keys {
		keys[i] = key(first + i)
	}
	return keys
}

// Where lists the numbers, counted from first, of the answers that are want.
func Where(answers []bool, want bool, first int) (numbers []int) {
	for i, answer := range answers {
		if answer == want {
			numbers = append(numbers, first+i)
		}
	}
	return numbers
}
