package admin

import "strings"

// Patterns returns every route as it was registered.
func Patterns() (patterns []string) {
	for _, r := range routes {
		patterns = append(patterns, r.method+" /"+strings.Join(r.segments, "/"))
	}
	return patterns
}

// StatusOf returns the status that an error is answered with.
func StatusOf(err error) int { return failureOf(badRequestFrom(err)).status }
