package main

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
)

const (
	batchKeys = 1000
	integers  = "integer"
)

var allShapes = []string{integers, "id", "uuid", "email", "url"}

// keyMakers append key number i of a shape. It differs from every other.
var keyMakers = map[string]func(dst []byte, i uint64, random *rand.Rand) []byte{
	integers: func(dst []byte, i uint64, _ *rand.Rand) []byte {
		return binary.LittleEndian.AppendUint64(dst, i*scatter%(1<<40))
	},
	"id": func(dst []byte, i uint64, random *rand.Rand) []byte { // 7 to 12 digits
		least := pick[uint64](random, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11)
		for i >= 9*least {
			least *= 10
		}
		return strconv.AppendUint(dst, least+i*scatter%(9*least), 10)
	},
	"uuid": func(dst []byte, _ uint64, random *rand.Rand) []byte {
		for _, c := range []byte("xxxxxxxx-xxxx-4xxx-axxx-xxxxxxxxxxxx") {
			if c == 'x' {
				c = "0123456789abcdef"[random.Uint64()&15]
			}
			dst = append(dst, c)
		}
		return dst
	},
	"email": func(dst []byte, i uint64, random *rand.Rand) []byte {
		dst = append(dst, pick(random, "li", "ana", "john", "maria", "hiroko", "mohamed", "charlotte")...)
		dst = append(dst, pick(random, "", ".wu", "_kim", ".smith", "garcia", ".ivanova", ".subramanian")...)
		dst = strconv.AppendUint(dst, i*scatter%1e8, 10)
		return append(dst, pick(random, "@qq.com", "@gmail.com", "@outlook.com", "@yahoo.co.jp", "@mail.university.example")...)
	},
	"url": func(dst []byte, i uint64, random *rand.Rand) []byte { // 30 to 200 bytes, each length as often
		id := strconv.FormatUint(i, 36)
		end := len(dst) + 30 + random.IntN(171) - len(id) - 1
		dst = append(dst, pick(random, "https://example.com", "https://www.example.org", "https://shop.example.co.uk")...)
		for len(dst) < end {
			dst = append(dst, pick(random, "/news", "/products", "/2024/11", "/search", "/en-us", "/how-to-choose-a", "-review", "/category")...)
		}
		return append(append(dst[:end], '/'), id...)
	},
}

// scatter is a prime, so multiplying by it shuffles the numbers below any bound used here.
const scatter = 2_654_435_761

func pick[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

// keyFile is the path of a shape's keys, which it writes unless so many are there.
func (r *run) keyFile(shape string, keys int) (string, error) {
	path := filepath.Join(r.dir, fmt.Sprint(keys), shape)
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return "", err
	}
	file, err := os.Create(path)
	if err != nil {
		return "", err
	}
	out, random, batch := bufio.NewWriterSize(file, 1<<20), rand.New(rand.NewPCG(1, 2)), make([]byte, batchKeys)
	for first := 0; first < keys; first += batchKeys {
		batch = batch[:batchKeys]
		for i := range batchKeys {
			start := len(batch)
			batch = keyMakers[shape](batch, uint64(first+i), random)
			batch[i] = byte(len(batch) - start)
		}
		_, _ = out.Write(batch) // Flush reports it
	}
	// Syncing keeps the kernel from writing the file out during somebody's turn.
	return path, errors.Join(out.Flush(), file.Sync(), file.Close())
}
