//go:build !race

package redisfilter_test

import "testing"

func TestContractOnTheOtherFlavors(t *testing.T) { runContract(t, false) }
