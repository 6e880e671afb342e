package dialplan

import (
	"strings"
	"testing"

	"github.com/nyaruka/phonenumbers"
)

// If an upgrade of phonenumbers fails this, stored filters need the old one.
func TestOurOwnBuildHasThePinnedPlans(t *testing.T) {
	all, err := phonenumbers.MetadataCollection()
	if err != nil {
		t.Fatal(err)
	}
	for _, region := range all.GetMetadata() {
		if !isPinned(region) {
			t.Errorf("not pinned: %s", fingerprint(region))
		}
	}
	if plans, pins := len(all.GetMetadata()), len(strings.Fields(pinned)); plans != pins {
		t.Errorf("there are %d plans, and %d pinned ones", plans, pins)
	}
}
