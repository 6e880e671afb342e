//go:build !linux

package cli

import (
	"os"
	"time"
)

const seesPipes = false

func unread(*os.File) int                       { return 0 }
func closedWithin(*os.File, time.Duration) bool { return false }
