package doctest_test

import (
	"fmt"
	"log"

	"github.com/bloomgate/bloomgate"
)

// This is the code of docs/quick-start.zh.md.
func Example_chineseQuickStart() {
	users, err := bloomgate.New[string](bloomgate.Config{Capacity: 1_000_000, Rate: 0.01})
	if err != nil {
		log.Fatal(err)
	}
	users.Add("张三")
	fmt.Println(users.Has("张三")) // true：可能存在
	fmt.Println(users.Has("李四")) // false：一定不存在
	// Output:
	// true
	// false
}
