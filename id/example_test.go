package id_test

import (
	"fmt"
	"time"

	"github.com/daybook/daybook/id"
)

func ExampleParse() {
	user, err := id.Parse("USR0KHTOWnGLuC")
	fmt.Println(user.Brand, user.Time(), err)

	orders, _ := id.ParseBrand("ORD")
	fmt.Println(orders.Gate(user))
	// Output:
	// USR 2026-01-27 15:11:37.641 +0000 UTC <nil>
	// wrong brand: id "USR0KHTOWnGLuC" does not start with ORD
}

func ExampleFloor() {
	users, _ := id.ParseBrand("USR")
	fmt.Println(id.Floor(users, time.UnixMilli(1780512970164)))
	// Output: USR0NgWEfAEJfs
}

func ExampleMinter() {
	now := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	minter := id.NewMinter(7, 0)
	first := id.ID{N: minter.Next(now)}
	second := id.ID{N: minter.Next(now.Add(-time.Hour))} // the clock was set back
	fmt.Println(second.N > first.N, second.Node(), second.Seq())
	// Output: true 7 1
}
