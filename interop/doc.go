// Package interop tests the packages under compat against the real Guava, Redisson and Spring.
//
// The tests need a JDK of version 17 or later, Maven and Redis. Maven fetches the jars that
// java/pom.xml names into java/target, and the programs in java/ call them on the tests' behalf.
package interop
