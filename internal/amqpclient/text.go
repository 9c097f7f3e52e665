package amqpclient

import (
	"strings"
	"unicode"
)

// Printable keeps a broker's or user's text on one line, and from controlling the terminal.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}
