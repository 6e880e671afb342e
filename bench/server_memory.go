package main

import (
	"archive/zip"
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/klauspost/compress/zstd"
)

func init() {
	register("memory", "the peak memory of bloomgate serve under many large requests at once; -peers chooses loads", memorySuite)
}

var (
	memoryBinary = flag.String("binary", "", "memory: measure the bloomgate in this `file`, and not the working tree")
	memoryRedis  = flag.Bool("on-redis", false, "memory: keep the server's filters in Redis")
)

// The manual allows the process --max-memory and 512 MiB.
const filtersMiB, allowedMiB = 256, 256 + 512

// A flood is many clients that send one request each.
type flood struct {
	name    string
	clients int
	request func() []byte // in HTTP, or in the Redis protocol. An HTTP path's # is the client's number.
	stall   time.Duration // before a client starts to read
}

func floods() []flood {
	const stall = 4 * time.Second
	long := func() []string { return numbered(100_000, "%0150d") }
	short := func(n int) string { return joinLines(numbered(n, "%d")) }
	ranges := func(n int) []string {
		return numbered(n, "2001:%x::1-2001:%[1]x:ffff:ffff:ffff:ffff:ffff:fffe")
	}
	post := func(path string, body func() string) func() []byte {
		return func() []byte { return httpRequest("POST /v1/filters/"+path, body()) }
	}
	transaction := func(commands []byte) []byte {
		return slices.Concat(respCommand("MULTI"), commands, respCommand("EXEC"))
	}
	return []flood{
		{"JSON of 15 MB", 64, post("raw/add", func() string { return jsonKeys(long()) }), 0},
		{"JSON of many short keys", 300, post("raw/add", func() string { return jsonKeys(slices.Repeat([]string{"a"}, 100_000)) }), 0},
		{"JSON of IPv6 ranges", 24, post("ips/add", func() string { return jsonKeys(ranges(750)) }), 0},
		{"JSON of IPv6 lookups", 24, post("ips/check", func() string { return jsonKeys(numbered(60_000, "2001:%x::1")) }), 0},
		{"lines of one letter", 200, post("raw/add-lines", func() string { return strings.Repeat("a\n", 300_000) }), 0},
		{"lines of 15 MB, too long for keys", 48, post("raw/add-lines", func() string { return strings.Repeat(strings.Repeat("a", 15e6)+"\n", 2) }), 0},
		{"lines of IPv6 ranges", 24, post("ips/add-lines", func() string { return joinLines(ranges(750)) }), 0},
		{"lines that are skipped", 32, post("ips/add-lines?skip_invalid=true", func() string { return strings.Repeat("a\n", 200_000) }), 0},
		{"lines checked by slow readers", 48, post("raw/check-lines?absent=true", func() string { return joinLines(numbered(200_000, "x%0150d")) }), stall},
		{"uploads of 2.2 million keys", 32, func() []byte { return httpRequest("PUT /v1/filters/up#/keys?rate=0.2", short(2_200_000)) }, 0},
		{"gzip", 100, post("raw/check-lines", func() string { return compressed(gzip.NewWriter, short(300_000)) }), 0},
		{"zstd, with a window of 16 MiB", 48, post("raw/add-lines", func() string {
			return compressed(func(w io.Writer) *zstd.Encoder {
				z, _ := zstd.NewWriter(w, zstd.WithWindowSize(16<<20)) // the size is valid
				return z
			}, strings.Repeat(joinLines(long()), 2))
		}), 0},
		{"workbooks with 30 MB of text", 16, post("raw/add-lines?column=key", func() string { return workbook(numbered(3000, "%010000d")) }), 0},
		{"exports to slow readers", 1000, func() []byte { return httpRequest("GET /v1/filters/raw/file", "") }, stall},
		{"commands of 15 MB", 64, func() []byte { return respCommand(append([]string{"BF.MADD", "raw"}, long()...)...) }, 0},
		{"commands of 30 KB", 1000, func() []byte { return respCommand(append([]string{"BF.MADD", "raw"}, numbered(3000, "%d")...)...) }, stall},
		{"commands of IPv6 ranges", 24, func() []byte { return respCommand(append([]string{"BF.MADD", "ips"}, ranges(750)...)...) }, 0},
		{"replies of 15 MB to slow readers", 100, func() []byte { return respCommand("PING", strings.Repeat("a", 15e6)) }, stall},
		{"pipelines to slow readers", 32, func() []byte { return bytes.Repeat(respCommand("PING", strings.Repeat("a", 1000)), 50_000) }, stall},
		{"KEYS to slow readers", 300, func() []byte { return respCommand("KEYS", "*") }, stall},
		{"transactions of 100 MB", 16, func() []byte {
			return transaction(bytes.Repeat(respCommand(append([]string{"BF.MADD", "raw"}, long()[:6000]...)...), 110))
		}, 0},
		{"transactions of IPv6 ranges", 2, func() []byte {
			return transaction(bytes.Repeat(respCommand(append([]string{"BF.MADD", "ips"}, ranges(200)...)...), 40))
		}, 0},
	}
}

func memorySuite(r *run) (err error) {
	bloomgate := *memoryBinary
	if bloomgate == "" {
		if bloomgate, err = r.bloomgate(); err != nil {
			return err
		}
	}
	var contenders []contender
	add := func(name string, share int, floods ...flood) {
		contenders = append(contenders, contender{name: name, round: func() (figures, error) { return r.memoryRound(bloomgate, share, floods) }})
	}
	for _, f := range floods() {
		add(f.name, 1, f)
	}
	add("all at once, a quarter of each", 4, floods()...)
	all, err := r.measure(contenders...)
	if err != nil {
		return err
	}
	r.table(fmt.Sprintf("--max-memory %d MiB, four fifths of it in use", filtersMiB), all,
		column{"peak MiB", "%.0f", false}, column{"served", "%.0f", false}, column{"refused", "%.0f", false}, column{"seconds", "%.1f", false})
	highest := 0.0
	for _, one := range all {
		highest = max(highest, slices.Max(one.rounds["peak MiB"]))
	}
	r.goals(atMost("the highest peak, MiB", highest, allowedMiB))
	return nil
}

func (r *run) memoryRound(bloomgate string, share int, floods []flood) (figures, error) {
	dir, err := os.MkdirTemp(r.dir, "")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	place := []string{"--data", dir, "--fsync", "everysec"}
	if *memoryRedis {
		client, stop, err := r.startRedis()
		if err != nil {
			return nil, err
		}
		defer stop()
		place = []string{"--redis", "redis://" + client.Options().Addr}
	}
	server := r.command(bloomgate, append([]string{"serve", "--http", "127.0.0.1:0", "--resp", "127.0.0.1:0",
		"--max-memory", strconv.Itoa(filtersMiB) + "MiB"}, place...)...)
	server.Env = append(os.Environ(), "GOGC=", "GOMEMLIMIT=")
	printed, err := server.StdoutPipe()
	if err == nil {
		err = server.Start()
	}
	if err != nil {
		return nil, err
	}
	defer func() { _, _ = server.Process.Kill(), server.Wait() }()
	var at addresses
	if _, err := fmt.Fscanf(bufio.NewReader(printed), "page and HTTP API: http://%s\nRedis protocol: redis://%s\n", &at.http, &at.resp); err != nil {
		return nil, fmt.Errorf("the server did not start: %w", err)
	}
	if err := at.fill(r.size(20_000)); err != nil {
		return nil, err
	}

	var (
		clients      sync.WaitGroup
		sent, served atomic.Int64
	)
	requests := make([][]byte, len(floods))
	for i, f := range floods {
		requests[i] = f.request()
	}
	start := time.Now()
	for i, f := range floods {
		for range r.size(f.clients / share) {
			clients.Go(func() {
				if at.send(requests[i], int(sent.Add(1)), f.stall) == nil {
					served.Add(1)
				}
			})
		}
	}
	clients.Wait()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", server.Process.Pid))
	peak := regexp.MustCompile(`VmHWM:\s*(\d+) kB`).FindSubmatch(status)
	if peak == nil {
		return nil, errors.Join(err, errors.New("the server has died"))
	}
	kib, err := strconv.ParseFloat(string(peak[1]), 64)
	return figures{
		"peak MiB": kib / 1024, "served": float64(served.Load()), "refused": float64(sent.Load() - served.Load()), "seconds": time.Since(start).Seconds(),
	}, err
}

type addresses struct{ http, resp string }

// fill makes the filters that the floods use, and takes up memory with a large one and many small ones.
func (at addresses) fill(filters int) error {
	var many []byte
	for _, name := range numbered(filters, "%0250d") {
		many = append(many, respCommand("BF.RESERVE", name, "0.01", "10")...)
	}
	requests := [][]byte{
		httpRequest("POST /v1/filters", `{"name": "raw", "capacity": "8M", "grow": false}`),
		httpRequest("POST /v1/filters", `{"name": "ips", "scheme": "ip", "capacity": "1M", "grow": false}`),
	}
	if !*memoryRedis {
		requests = append(requests, many, httpRequest("POST /v1/filters", `{"name": "large", "capacity": "145M", "grow": false}`),
			httpRequest("POST /v1/filters/large/add-lines", joinLines(numbered(300_000, "%d")))) // which touches its pages
	}
	for _, request := range requests {
		if err := at.send(request, 0, 0); err != nil {
			return err
		}
	}
	return nil
}

// send gives an error if any of a request was refused. It reads as it writes, once the stall is over.
func (at addresses) send(request []byte, client int, stall time.Duration) error {
	address, line, rest := at.resp, []byte(nil), request
	if request[0] != '*' {
		end := bytes.IndexByte(request, '\n')
		address, line, rest = at.http, bytes.ReplaceAll(request[:end], []byte("#"), []byte(strconv.Itoa(client))), request[end:]
	}
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return err
	}
	defer conn.Close()
	go func() {
		if _, _ = (&net.Buffers{line, rest}).WriteTo(conn); line == nil { // the reply tells of a failure
			_ = conn.(*net.TCPConn).CloseWrite()
		}
	}()
	time.Sleep(stall)
	replies := bufio.NewReaderSize(conn, 64<<10)
	for first := true; ; first = false {
		reply, err := replies.ReadSlice('\n')
		switch {
		case errors.Is(err, io.EOF) && !first:
			return nil
		case err != nil && !errors.Is(err, bufio.ErrBufferFull):
			return err
		case line == nil && reply[0] == '-', line != nil && !bytes.HasPrefix(reply, []byte("HTTP/1.1 2")):
			return fmt.Errorf("%.60q: %s", request, reply)
		case line != nil:
			_, err := io.CopyN(io.Discard, replies, 1<<20) // enough to show that the reply came
			if errors.Is(err, io.EOF) {
				return nil
			}
			return err
		}
	}
}

func httpRequest(line, body string) []byte {
	return fmt.Appendf(nil, "%s HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%s", line, len(body), body)
}

func respCommand(args ...string) []byte {
	text := fmt.Appendf(nil, "*%d\r\n", len(args))
	for _, arg := range args {
		text = fmt.Appendf(text, "$%d\r\n%s\r\n", len(arg), arg)
	}
	return text
}

func numbered(n int, format string) []string {
	texts := make([]string, n)
	for i := range texts {
		texts[i] = fmt.Sprintf(format, i+1)
	}
	return texts
}

func joinLines(lines []string) string { return strings.Join(lines, "\n") + "\n" }
func jsonKeys(keys []string) string   { return `{"keys": ["` + strings.Join(keys, `","`) + `"]}` }

// compressed and workbook write to memory, which cannot fail.
func compressed[W io.WriteCloser](open func(io.Writer) W, text string) string {
	var packed strings.Builder
	w := open(&packed)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return packed.String()
}

func workbook(keys []string) string {
	var packed strings.Builder
	archive := zip.NewWriter(&packed)
	for name, text := range map[string]string{
		"xl/workbook.xml": `<workbook><sheets><sheet name="keys" id="1"/></sheets></workbook>`,
		"xl/_rels/workbook.xml.rels": `<Relationships><Relationship Id="1" Type="/worksheet" Target="sheet.xml"/>` +
			`<Relationship Id="2" Type="/sharedStrings" Target="strings.xml"/></Relationships>`,
		"xl/strings.xml": "<sst><si><t>key</t></si><si><t>" + strings.Join(keys, "</t></si><si><t>") + "</t></si></sst>",
		"xl/sheet.xml": `<worksheet><sheetData><row><c t="s"><v>0</v></c></row>` +
			strings.Join(numbered(len(keys), `<row><c t="s"><v>%d</v></c></row>`), "") + "</sheetData></worksheet>",
	} {
		file, _ := archive.Create(name)
		_, _ = io.WriteString(file, text)
	}
	_ = archive.Close()
	return packed.String()
}
