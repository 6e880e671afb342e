//go:build !race

package normalize_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/nyaruka/phonenumbers"

	"github.com/bloomgate/bloomgate"
	"github.com/bloomgate/bloomgate/internal/testenv"
	"github.com/bloomgate/bloomgate/normalize"
)

// A user's module, with another version of everything that spells keys. Go 1.27 brings Unicode 17.0.
// No phonenumbers is newer than ours, so it takes one whose plans are years older.
const otherModule = `module other

go 1.27.5

require (
	github.com/bloomgate/bloomgate v0.0.0
	golang.org/x/net v0.65.0
	golang.org/x/text v0.45.0
)

replace github.com/nyaruka/phonenumbers => github.com/nyaruka/phonenumbers v1.6.0

replace github.com/bloomgate/bloomgate => %q
`

// spellInOtherBuild runs testdata/speller, which says what it prints.
func spellInOtherBuild(t *testing.T, keys [][2]string) []string {
	folder := t.TempDir()
	must(0, os.CopyFS(folder, os.DirFS("testdata/speller")))
	must(0, os.WriteFile(filepath.Join(folder, "go.mod"), fmt.Appendf(nil, otherModule, testenv.Root()), 0o644))
	var messages bytes.Buffer
	cmd := exec.CommandContext(t.Context(), "go", "run", "-mod=mod", ".")
	cmd.Dir, cmd.Env = folder, append(os.Environ(), "GOTOOLCHAIN=go1.27.5")
	cmd.Stdin, cmd.Stderr = bytes.NewReader(must(json.Marshal(keys))), &messages
	printed, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %s", err, &messages)
	}
	var answers []string
	must(0, json.Unmarshal(printed, &answers))
	return answers
}

func keysForOtherBuilds() (keys [][2]string) {
	for name := range spellings {
		for _, key := range keysOf(name) {
			keys = append(keys, [2]string{name, strings.ToValidUTF8(key, "")}) // as JSON needs
		}
	}
	for r := rune(0x80); r < 0xE1000; r++ {
		// A sample will do of the large blocks, in which every character is treated alike.
		if (r >= 0x3400 && r < 0xA000 || r >= 0xAC00 && r < 0xF900 || r >= 0x20000 && r < 0xE0000) && r%97 != 0 || unicode.Is(unicode.Cs, r) {
			continue
		}
		c := string(r)
		keys = append(keys, [2]string{"text", "A" + c + "\u0301 " + c}, [2]string{"email", "A" + c + "@a" + c + ".example"}, [2]string{"url", "http://" + c + ".example/" + c})
	}
	keys = append(keys, [2]string{"url", "http://stra%e1%ba%9ee.example/ẞ"}, [2]string{"url", "other://straẞe.example/"})
	random := rand.New(rand.NewPCG(1, 2))
	for _, region := range slices.Sorted(maps.Keys(phonenumbers.GetSupportedRegions())) {
		code := fmt.Sprint(phonenumbers.GetCountryCodeForRegion(region))
		for range 100 {
			prefix := []string{"", "0", "1", "8", "00" + code, code, "+" + code, "+" + code + "0"}[random.IntN(8)]
			number := prefix + fmt.Sprintf("%012d", random.Int64N(1e12))[:5+random.IntN(8)]
			keys = append(keys, [2]string{"phone/1 region=" + region, number}, [2]string{"phone region=" + region, number})
		}
	}
	return keys
}

func TestAnotherBuildSpellsAKeyAlikeOrSaysThatItCannot(t *testing.T) {
	keys := keysForOtherBuilds()
	var alike, refused, faults int
	for i, theirs := range spellInOtherBuild(t, keys) {
		name, key := keys[i][0], keys[i][1]
		ours, err := normalize.Key(name, key)
		switch {
		case errors.Is(err, bloomgate.ErrIncompatible):
			t.Fatalf("this build cannot spell %q: %v", key, err)
		case err != nil: // no filter of ours has it, and a check of it is an error
		case theirs == "="+ours:
			alike++
		case theirs == "incompatible" && strings.HasPrefix(name, "phone"):
			refused++
		default:
			if faults++; faults <= 20 {
				t.Errorf("%s: %+q is %+q here, and there %+q", name, key, "="+ours, theirs)
			}
		}
	}
	if t.Logf("%d keys are spelled alike, and %d refused", alike, refused); alike < 150_000 || refused == 0 {
		t.Error("the builds were not really compared")
	}
}
