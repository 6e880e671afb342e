package server

import (
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/bloomgate/bloomgate/internal/block"
)

// Values and variables that Options know.
const (
	Off               = "off" // for an address
	FsyncAlways       = "always"
	FsyncEverySecond  = "everysec"
	TokenVariable     = "BLOOMGATE_TOKEN"
	ReadTokenVariable = "BLOOMGATE_READ_TOKEN"
)

// Options are the flags of "bloomgate serve", which describes each.
type Options struct {
	HTTP, RESP string

	Config string
	// Reload, unless nil, has Config read again for each signal that it gives.
	Reload <-chan os.Signal

	Data         string // empty for the default
	Fsync        string
	JournalBytes uint64
	Redis        string
	AutoCreate   bool

	Token, ReadToken string
	NoToken          bool
	AllowHosts       []string
	TLSCert, TLSKey  string

	Filters                  int
	Memory                   uint64
	Connections              int
	MaxUpload                uint64
	IdleTimeout, SlowTimeout time.Duration

	Version string
}

// Defaults serve this machine alone, and keep every acknowledged add.
func Defaults() Options {
	return Options{
		HTTP: "127.0.0.1:8480", RESP: "127.0.0.1:6480",
		Fsync: FsyncAlways, JournalBytes: 64 << 20,
		Filters: 100_000, Memory: block.MachineMemory() / 2,
		Connections: 1024, MaxUpload: 4 << 30, IdleTimeout: 10 * time.Minute, SlowTimeout: 30 * time.Second,
	}
}

func (o Options) check() error {
	switch {
	case o.HTTP == Off && o.RESP == Off:
		return errors.New("--http and --resp are both off, so there is nothing to serve")
	case o.Fsync != FsyncAlways && o.Fsync != FsyncEverySecond:
		return fmt.Errorf("--fsync is %s or %s, not %q", FsyncAlways, FsyncEverySecond, o.Fsync)
	case o.ReadToken != "" && (o.Token == "" || o.Token == o.ReadToken):
		return errors.New("a read-only token needs another token for changes")
	case o.Token != "" && o.NoToken:
		return errors.New("--no-token is given, and so is a token")
	case o.Filters < 1 || o.Connections < 1 || o.Memory == 0 || o.MaxUpload == 0 || o.IdleTimeout <= 0 || o.SlowTimeout <= 0:
		return errors.New("every limit and timeout must be above zero")
	}
	return nil
}

func (o Options) tls() (*tls.Config, error) {
	if o.TLSCert == "" && o.TLSKey == "" {
		return nil, nil
	}
	certificate, err := tls.LoadX509KeyPair(o.TLSCert, o.TLSKey)
	if err != nil {
		return nil, fmt.Errorf("reading --tls-cert and --tls-key: %w", err)
	}
	return &tls.Config{Certificates: []tls.Certificate{certificate}}, nil
}

// The default folder is in the user's home: a server that is started from another working
// directory must not come up empty, and call every member absent.
const (
	defaultFolder = ".bloomgate"
	localFolder   = "bloomgate-data"
)

func (o Options) folder() (string, error) {
	if o.Data != "" {
		return o.Data, nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("%w; name the folder for the filters with --data", err)
	}
	folder := filepath.Join(home, defaultFolder)
	if _, err := os.Stat(localFolder); err == nil {
		return "", fmt.Errorf("there is a ./%s here, and the default folder is %s; choose one with --data, or move it there", localFolder, folder)
	}
	return folder, nil
}
