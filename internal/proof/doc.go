// Package proof holds only tests. They run whole stores through crashes, damage,
// races and clock jumps, and compare what is left with a plain model of a book.
package proof
