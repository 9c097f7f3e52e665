package main

import "testing"

func TestUsageErrorsHideCredentials(t *testing.T) {
	got := withoutPasswords(`--peer-pid: expected a number but got "amqp://ann:p@ss word@localhost:5672/"`)
	if want := `--peer-pid: expected a number but got "amqp://...@localhost:5672/"`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
