package main

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	loadConnections = 50 // redis-benchmark's default
	loadKeys        = 100
	loadName        = "bloomgate-bench"
)

// load sends loadKeys keys at a time, in one command or a pipeline of single ones. It writes the
// protocol itself, since a client library would take more of the shared cores than the server.
type load struct {
	command   string
	pipelined bool
}

// template is a request, and the places of its keys.
func (l load) template() (request []byte, places []int) {
	bulk := func(text string) { request = fmt.Appendf(request, "$%d\r\n%s\r\n", len(text), text) }
	for i := range loadKeys {
		if l.pipelined || i == 0 {
			arguments := 2 + loadKeys
			if l.pipelined {
				arguments = 3
			}
			request = fmt.Appendf(request, "*%d\r\n", arguments)
			bulk(l.command)
			bulk(loadName)
		}
		bulk(strings.Repeat("0", 16))
		places = append(places, len(request)-18)
	}
	return request, places
}

// run sends keys by their numbers, and gives keys a second and how many were answered with 1.
func (l load) run(address string, first, n int) (rate float64, ones int, err error) {
	var (
		group       errgroup.Group
		next, total atomic.Int64
	)
	start := time.Now()
	for range loadConnections {
		group.Go(func() error {
			conn, err := net.Dial("tcp", address)
			if err != nil {
				return err
			}
			defer conn.Close()
			replies := bufio.NewReader(conn)
			request, places := l.template()
			for end := int(next.Add(loadKeys)); end <= n; end = int(next.Add(loadKeys)) {
				for i, place := range places {
					spellKey(request[place:], first+end-i)
				}
				if _, err := conn.Write(request); err != nil {
					return err
				}
				ones, err := l.read(replies)
				if err != nil {
					return err
				}
				total.Add(ones)
			}
			return nil
		})
	}
	err = group.Wait()
	return float64(n) / time.Since(start).Seconds(), int(total.Load()), err
}

// spellKey writes a number's key: 16 letters, one for each four bits of the scrambled number.
func spellKey(to []byte, number int) {
	const nibbles, letters = 0x0f0f0f0f0f0f0f0f, 0x6161616161616161
	bits := uint64(number) * 0x9e3779b97f4a7c15
	binary.BigEndian.PutUint64(to, bits>>4&nibbles+letters)
	binary.BigEndian.PutUint64(to[8:], bits&nibbles+letters)
}

// takeFlags consumes the answers 0 and 1 that have arrived, far faster than line by line.
func takeFlags(replies *bufio.Reader) (taken int, ones int64) {
	arrived, _ := replies.Peek(replies.Buffered())
	for ; len(arrived) >= 4 && arrived[0] == ':' && arrived[1]|1 == '1' && arrived[2] == '\r'; arrived = arrived[4:] {
		taken, ones = taken+1, ones+int64(arrived[1]-'0')
	}
	_, _ = replies.Discard(4 * taken)
	return taken, ones
}

func (l load) read(replies *bufio.Reader) (ones int64, err error) {
	for left := loadKeys; left > 0; {
		line, err := replies.ReadSlice('\n')
		switch {
		case err != nil:
			return 0, err
		case line[0] == '*':
		case line[0] != ':':
			return 0, fmt.Errorf("%s gives %s", l.command, bytes.TrimSpace(line))
		case l.command == "SADD" && !l.pipelined: // one count for all
			_, err := fmt.Sscan(string(line[1:]), &ones)
			return ones, err
		default:
			taken, more := takeFlags(replies)
			ones, left = ones+int64(line[1]-'0')+more, left-1-taken
		}
	}
	return ones, nil
}
