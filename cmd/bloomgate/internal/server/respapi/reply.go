package respapi

import (
	"strconv"
	"strings"

	"github.com/bloomgate/bloomgate/internal/block"
)

// replies encodes answers in the version of the protocol that the client chose.
type replies struct {
	text  []byte
	resp3 bool
}

func (r *replies) raw(text string) { r.text = append(r.text, text...) }

func (r *replies) counted(mark byte, n int64) {
	r.text = append(strconv.AppendInt(append(r.text, mark), n, 10), '\r', '\n')
}

func (r *replies) ok()                { r.raw("+OK\r\n") }
func (r *replies) status(text string) { r.raw("+" + text + "\r\n") }
func (r *replies) integer(n int64)    { r.counted(':', n) }
func (r *replies) array(n int)        { r.counted('*', int64(n)) }

var oneLine = strings.NewReplacer("\r", " ", "\n", " ")

// fail keeps a client's text from ending the line, and so from forging a reply.
func (r *replies) fail(message string) { r.raw("-" + oneLine.Replace(message) + "\r\n") }

func (r *replies) bulk(text string) {
	r.counted('$', int64(len(text)))
	r.raw(text)
	r.raw("\r\n")
}

func (r *replies) bulks(texts []string) {
	r.array(len(texts))
	for _, text := range texts {
		r.bulk(text)
	}
}

func (r *replies) pairs(n int) {
	if r.resp3 {
		r.counted('%', int64(n))
	} else {
		r.array(2 * n)
	}
}

func (r *replies) set(words ...string) {
	r.counted("*~"[block.One(r.resp3)], int64(len(words)))
	for _, word := range words {
		r.status(word)
	}
}

func (r *replies) null() {
	if r.resp3 {
		r.raw("_\r\n")
	} else {
		r.raw("$-1\r\n")
	}
}

func (r *replies) flags(answers []bool) {
	words := [2][4]byte{{':', '0', '\r', '\n'}, {':', '1', '\r', '\n'}}
	if r.resp3 {
		words = [2][4]byte{{'#', 'f', '\r', '\n'}, {'#', 't', '\r', '\n'}}
	}
	text := r.text
	for _, answer := range answers {
		text = append(text, words[block.One(answer)][:]...)
	}
	r.text = text
}
