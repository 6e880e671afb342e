//go:build !race

package redisfilter_test

import (
	"testing"

	"github.com/bloomgate/bloomgate/internal/testenv"
)

func TestContractOnTheOtherFlavors(t *testing.T) { runContract(t, false) }

func TestLossOnTheOtherFlavors(t *testing.T) { runLosses(t, testenv.Redis8, testenv.Valkey) }
