package keyreader

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
)

// An Input is a source of keys. Make one with [File], [Reader], [Keys] or [Args].
type Input struct {
	name   string
	path   string
	stream io.Reader
	keys   []string
}

// File is the file at a path, which may be a named pipe. It is opened when its turn comes.
func File(path string) Input { return Input{name: path, path: path} }

// Reader is what r gives, called name in messages. It is not closed.
func Reader(name string, r io.Reader) Input { return Input{name: name, stream: r} }

// Keys are keys given in place. They are taken as they are, whatever the Options.
func Keys(keys ...string) Input { return Input{name: "--key", keys: append([]string{}, keys...)} }

// Args are the inputs of a command line: its keys, then its files. "-" is stdin, and so is nothing at all.
func Args(paths, keys []string, stdin io.Reader) []Input {
	var inputs []Input
	if len(keys) > 0 {
		inputs = append(inputs, Keys(keys...))
	} else if len(paths) == 0 {
		paths = []string{"-"}
	}
	for _, path := range paths {
		if path != "-" {
			inputs = append(inputs, File(path))
		} else if stdin != nil {
			inputs = append(inputs, Reader("standard input", stdin))
			stdin = nil // a second "-" finds it at its end
		}
	}
	return inputs
}

// Size is the bytes that inputs hold. It is known unless one is a pipe; inputs of a known size
// can be read more than once. The error names a file that is missing or is a folder.
func Size(inputs []Input) (bytes int64, known bool, err error) {
	known = true
	for _, in := range inputs {
		size, regular, err := in.size()
		if err != nil {
			return 0, false, err
		}
		bytes, known = bytes+size, known && regular
	}
	return bytes, known, nil
}

func (in Input) size() (bytes int64, regular bool, err error) {
	if in.keys != nil {
		return 0, true, nil
	}
	if in.stream != nil {
		_, bytes, regular = section(in.stream)
		return bytes, regular, nil
	}
	info, err := os.Stat(in.path)
	switch {
	case err != nil:
		return 0, false, in.fault(err)
	case info.IsDir():
		return 0, false, in.fault(errors.New("it is a folder; name the files in it"))
	case !info.Mode().IsRegular():
		return 0, false, nil
	}
	return info.Size(), true, nil
}

// open gives a regular file as an *io.SectionReader.
func (in Input) open() (r io.Reader, closeInput func(), err error) {
	r, closeInput = in.stream, func() {}
	if r == nil {
		file, err := os.Open(in.path)
		if err != nil {
			return nil, nil, err
		}
		r, closeInput = file, func() { _ = file.Close() }
	}
	if rest, _, regular := section(r); regular {
		return rest, closeInput, nil
	}
	if file, ok := r.(*os.File); ok {
		enlargePipe(file)
	}
	return r, closeInput, nil
}

// section reads the rest of a regular file without moving its offset, so that a redirected
// standard input can be counted and then read. It goes on to the real end, whatever the size.
func section(r io.Reader) (rest *io.SectionReader, size int64, regular bool) {
	file, ok := r.(*os.File)
	if !ok {
		return nil, 0, false
	}
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return nil, 0, false
	}
	at, err := file.Seek(0, io.SeekCurrent)
	if err != nil {
		return nil, 0, false
	}
	return io.NewSectionReader(file, at, math.MaxInt64-at), max(info.Size()-at, 0), true
}

// fault puts the input's name, once, before an error.
func (in Input) fault(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok && pathErr.Path == in.path {
		err = pathErr.Err
	}
	return fmt.Errorf("%s: %w", in.name, err)
}
