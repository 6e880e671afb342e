package seen

import (
	"bytes"
	"fmt"
	"time"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/block"
	"github.com/bloomgate/bloomgate/internal/memfilter"
	"github.com/bloomgate/bloomgate/internal/stage"
)

// history is one reader's filter for the length of one call. Between calls it is a filter
// file, which has a version and checksums, and no pointers for the collector to follow.
type history struct {
	filter *memfilter.Filter
	hasher block.Hasher
}

// openHistory reads a stored history, or makes one of spec if stored is nil.
func openHistory(spec stage.Spec, stored []byte, now time.Time) (h history, err error) {
	if stored == nil {
		h.filter, err = memfilter.New(spec, now.UnixNano)
	} else {
		h.filter, err = memfilter.Read(bytes.NewReader(stored), now.UnixNano)
	}
	if err != nil {
		return history{}, err
	}
	spec = h.filter.Spec()
	if spec.Scheme != "" || spec.Kind != (stage.Kind{}) {
		return history{}, fmt.Errorf("%w: it is a filter of another kind", bloomgate.ErrIncompatible)
	}
	h.hasher = spec.Hasher()
	return h, nil
}

func (h history) has(article string) bool { return h.filter.Has(h.hasher.String(article)) }

func (h history) add(article string) { h.filter.Add(h.hasher.String(article)) }

func (h history) encode() ([]byte, error) {
	var out bytes.Buffer
	_, err := h.filter.WriteTo(&out)
	return out.Bytes(), err
}
