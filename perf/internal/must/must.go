// Package must ends a test at an error that it does not expect.
package must

import "testing"

// Get returns the value, and panics on an error.
func Get[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Do fails the test on an error.
func Do(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
