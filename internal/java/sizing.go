package java

import (
	"math"
	"math/big"
)

// A size that is off by one bit moves nearly every index, so these functions must round
// exactly as Java does.

// ln2Squared is float64(ln 2) squared. Go's exact constant math.Ln2*math.Ln2 is one ulp more.
const ln2Squared = 0.4804530139182014

// Bits is the size, a whole number, that Guava and Redisson give a filter. The rate is positive.
func Bits(capacity int64, rate float64) float64 {
	return math.Trunc(-float64(capacity) * log(rate) / ln2Squared)
}

// HashesBySize is the number of bits a key in Redisson, and in Guava before 33.4.
func HashesBySize(capacity int64, bits float64) int {
	return max(1, int(math.Round(bits/float64(capacity)*math.Ln2)))
}

// HashesByRate is the number of bits a key in Guava from 33.4.
func HashesByRate(rate float64) int { return max(1, int(math.Round(-log(rate)/math.Ln2))) }

const precision = 256

// log is the natural logarithm, correctly rounded as Java's is in practice. Go's math.Log is
// one ulp away for about one input in twenty, 0.01 among them.
func log(x float64) float64 {
	fraction, exponent := math.Frexp(x)
	sum := logNearOne(0.5)
	sum.Mul(sum, precise(float64(-exponent)))
	result, _ := sum.Add(sum, logNearOne(fraction)).Float64()
	return result
}

// logNearOne sums ln x = 2(z + z³/3 + z⁵/5 + …), z = (x-1)/(x+1). From x = ½ to 1 each term
// adds three bits or more.
func logNearOne(x float64) *big.Float {
	z := precise(x - 1)
	z.Quo(z, precise(0).Add(precise(x), precise(1)))
	square, power, sum := precise(0).Mul(z, z), precise(0).Add(z, z), precise(0)
	for term := range precision / 3 {
		sum.Add(sum, precise(0).Quo(power, precise(float64(2*term+1))))
		power.Mul(power, square)
	}
	return sum
}

func precise(x float64) *big.Float { return big.NewFloat(x).SetPrec(precision) }
