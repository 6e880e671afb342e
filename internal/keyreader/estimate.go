package keyreader

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"
)

// Estimate says about how many keys inputs hold, with repeats, for sizing a filter that can grow.
// It counts small inputs, judges large ones from a few megabytes, and then aims a little high.
// Inputs must have a known [Size].
func Estimate(ctx context.Context, inputs []Input, options Options) (int64, error) {
	options.SkipInvalid, options.Progress, options.PassedSheet = true, nil, nil
	var total int64
	for _, in := range inputs {
		size, regular, err := in.size()
		if err != nil {
			return 0, err
		}
		if !regular {
			return 0, in.fault(errors.New("a pipe cannot be counted ahead"))
		}
		keys, sampled := in.sample(size, options)
		if !sampled {
			if keys, err = in.extrapolate(ctx, size, options); err != nil {
				return 0, err
			}
		}
		total += keys
	}
	return total, nil
}

const (
	countedSize = 4 << 20 // up to here, keys are counted exactly
	margin      = 1.03
)

func scale(keys, of, to int64) int64 {
	return int64(float64(keys) / float64(of) * float64(to) * margin)
}

// sample counts lines all through a large list, since a sorted one is not like its start.
// It leaves errors for extrapolate to report.
func (in Input) sample(size int64, options Options) (keys int64, sampled bool) {
	const samples, sampleSize = 512, countedSize / 512
	if size <= countedSize {
		return 0, false
	}
	r, closeInput, err := in.open()
	if err != nil {
		return 0, false
	}
	defer closeInput()
	file, ok := r.(io.ReaderAt)
	buf := make([]byte, sampleSize)
	for i := int64(0); ok && i < samples; i++ {
		_, err := file.ReadAt(buf, (size-sampleSize)/(samples-1)*i)
		start := view(buf)
		if i == 0 && strings.HasPrefix(start, zipMagic) {
			return size / 8, true // a workbook has no cheap part; its narrowest rows take about so much
		}
		ok = err == nil && (i > 0 || !options.table() && !strings.HasPrefix(start, gzipMagic) && !isZstd(start))
		keys += int64(bytes.Count(buf, []byte{'\n'}))
	}
	return scale(keys, countedSize, size), ok && keys >= 8*samples // fewer are too few to judge by
}

// extrapolate reads the start of an input, and takes the rest to be like it.
func (in Input) extrapolate(ctx context.Context, size int64, options Options) (int64, error) {
	enough := errors.New("enough")
	var keys, read int64
	_, err := Process(ctx, []Input{in}, options, nil, func(c *Chunk, _ *struct{}) error {
		if keys, read = keys+int64(len(c.Keys)), c.read; read > countedSize && read < size {
			return enough
		}
		return nil
	})
	if errors.Is(err, enough) {
		return scale(keys, read, size), nil
	}
	return keys, err
}
