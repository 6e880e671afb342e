// Speller reads a JSON list of [scheme, key]. For each it prints = and the spelling, or the kind of error.
package main

import (
	"encoding/json"
	"errors"
	"log"
	"os"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/normalize"
)

func main() {
	var keys [][2]string
	if err := json.NewDecoder(os.Stdin).Decode(&keys); err != nil {
		log.Fatal(err)
	}
	answers := make([]string, len(keys))
	for i, key := range keys {
		switch spelling, err := normalize.Key(key[0], key[1]); {
		case err == nil:
			answers[i] = "=" + spelling
		case errors.Is(err, bloomgate.ErrInvalidKey):
			answers[i] = "invalid"
		case errors.Is(err, bloomgate.ErrIncompatible):
			answers[i] = "incompatible"
		default:
			answers[i] = err.Error()
		}
	}
	if err := json.NewEncoder(os.Stdout).Encode(answers); err != nil {
		log.Fatal(err)
	}
}
