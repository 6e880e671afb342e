package interop

import (
	"bufio"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/bloomgate/bloomgate/internal/testenv"
)

// jars is a profile of java/pom.xml, and the one JVM that all tests share for it.
type jars struct {
	profile string
	peers   []string

	once     sync.Once
	err      error
	requests io.Writer
	replies  *bufio.Reader
}

var (
	oldJars = &jars{profile: "old", peers: []string{"GuavaPeer", "RedissonPeer"}}
	newJars = &jars{profile: "new", peers: []string{"GuavaPeer", "RedissonPeer", "SpringPeer"}}
)

// build fetches the jars and compiles the peers, unless that was done from the same sources.
func (j *jars) build(mvn, javac, target, classPath string) error {
	sources := []string{"java/Peer.java"}
	for _, peer := range j.peers {
		sources = append(sources, "java/"+peer+".java")
	}
	digest := sha256.New()
	for _, path := range append(sources, "java/pom.xml") {
		digest.Write(must(os.ReadFile(path)))
	}
	stamp := filepath.Join(target, fmt.Sprintf("built-%x", digest.Sum(nil)))
	if _, err := os.Stat(stamp); err == nil {
		return nil
	}
	if err := os.RemoveAll(target); err != nil { // it may hold the jars of other versions
		return err
	}
	for _, cmd := range []*exec.Cmd{
		exec.Command(mvn, "--quiet", "--batch-mode", "--file", "java", "-P", j.profile,
			"dependency:copy-dependencies", "-DoutputDirectory="+target),
		exec.Command(javac, append([]string{"-proc:none", "-cp", classPath, "-d", target}, sources...)...),
	} {
		cmd.Env = append(cmd.Environ(), "JDK_JAVA_OPTIONS="+quickStart+" "+os.Getenv("JDK_JAVA_OPTIONS"))
		if out, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w\n%s", cmd, err, out)
		}
	}
	return os.WriteFile(stamp, nil, 0o666)
}

// start leaves a JVM running, which ends when this process does and its input closes.
func (j *jars) start(mvn, javac, java string) error {
	target, err := filepath.Abs(filepath.Join("java", "target", j.profile))
	if err != nil {
		return err
	}
	classPath := target + string(os.PathListSeparator) + filepath.Join(target, "*")
	if err := j.build(mvn, javac, target, classPath); err != nil {
		return err
	}
	log, err := os.Create(filepath.Join(target, "jvm.log"))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.Command(java, quickStart, "-cp", classPath, "Peer")
	cmd.Stderr = log
	if j.requests, err = cmd.StdinPipe(); err != nil {
		return err
	}
	replies, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	j.replies = bufio.NewReader(replies)
	return cmd.Start()
}

// quickStart leaves out the optimising compiler, which a short run never gains from.
const quickStart = "-XX:TieredStopAtLevel=1"

// peer is one of the classes in java/. One goroutine at a time may call it.
type peer struct {
	*jars
	t *testing.T
}

func (j *jars) use(t *testing.T, class string) peer {
	t.Helper()
	mvn, javac, java := testenv.Tool(t, "mvn"), testenv.Tool(t, "javac"), testenv.Tool(t, "java")
	if j.once.Do(func() { j.err = j.start(mvn, javac, java) }); j.err != nil {
		t.Fatal(j.err)
	}
	p := peer{j, t}
	p.call("use", class)
	return p
}

// in is the same peer for a subtest.
func (p peer) in(t *testing.T) peer { return peer{p.jars, t} }

// try returns Java's exception as an error.
func (p peer) try(verb string, args ...any) (string, error) {
	words := []string{verb}
	for _, arg := range args {
		words = append(words, fmt.Sprint(arg))
	}
	_, writeErr := fmt.Fprintln(p.requests, strings.Join(words, "\t"))
	reply, readErr := p.replies.ReadString('\n')
	if err := errors.Join(writeErr, readErr); err != nil {
		return "", fmt.Errorf("the JVM has ended, see java/target/%s/jvm.log: %w", p.profile, err)
	}
	if reply[0] != '+' {
		return "", errors.New(strings.TrimSpace(reply[1:]))
	}
	return strings.TrimSpace(reply[1:]), nil
}

func (p peer) call(verb string, args ...any) string {
	p.t.Helper()
	reply, err := p.try(verb, args...)
	if err != nil {
		p.t.Fatalf("Java's %s: %v", verb, err)
	}
	return reply
}

// expect checks the reply to a call.
func (p peer) expect(want any, verb string, args ...any) {
	p.t.Helper()
	if got := p.call(verb, args...); got != fmt.Sprint(want) {
		p.t.Errorf("Java's %s gives %.200s, want %.200v", verb, got, want)
	}
}

// each has Java "add" or look up ("has") each key.
func each[K key](p peer, verb string, keys []K) []bool {
	p.t.Helper()
	args := make([]any, len(keys))
	for i, key := range keys {
		args[i] = word(key)
	}
	var answers []bool
	for _, digit := range p.call(verb, args...) {
		answers = append(answers, digit == '1')
	}
	return answers
}

// same fails the test at the first key for which two lists of answers differ.
func same[K key](t *testing.T, what string, keys []K, inGo, inJava []bool) {
	t.Helper()
	if len(inGo) != len(keys) || len(inJava) != len(keys) {
		t.Fatalf("%s: for %d keys Go gives %d answers and Java %d", what, len(keys), len(inGo), len(inJava))
	}
	for i, key := range keys {
		if inGo[i] != inJava[i] {
			t.Fatalf("%s: for %.80s Go gives %v and Java %v", what, word(key), inGo[i], inJava[i])
		}
	}
}

func allFound[K key](t *testing.T, who string, keys []K, answers []bool) {
	t.Helper()
	if len(answers) != len(keys) {
		t.Fatalf("%s gives %d answers for %d keys", who, len(answers), len(keys))
	}
	if i := slices.Index(answers, false); i >= 0 {
		t.Fatalf("%s does not find the member %.80s", who, word(keys[i]))
	}
}

// must is for Go's calls that fail only if Redis or the disk does.
func must[V any](v V, err error) V {
	if err != nil {
		panic(err)
	}
	return v
}
