package main

import (
	"bytes"
	"io"
	"log/slog"
	"sync/atomic"
)

// maxWaitingLines is how far the log's reader may fall behind before lines are dropped.
const maxWaitingLines = 10_000

func newLogger(out io.Writer, json bool, level slog.Level) *slog.Logger {
	options := &slog.HandlerOptions{Level: level}
	if json {
		return slog.New(slog.NewJSONHandler(out, options))
	}
	return slog.New(slog.NewTextHandler(out, options))
}

// logQueue takes lines without waiting, since shards log too, and a full pipe would stop all their clients.
type logQueue struct {
	lines   chan []byte // nil asks for a signal on flushed
	flushed chan struct{}
	dropped atomic.Int64
}

// newLogQueue copies lines to out for the life of the process, and tells announcer of any that it dropped.
func newLogQueue(out io.Writer, announcer *slog.Logger) *logQueue {
	q := &logQueue{lines: make(chan []byte, maxWaitingLines), flushed: make(chan struct{})}
	go func() {
		for line := range q.lines {
			if count := q.dropped.Swap(0); count > 0 {
				announcer.Warn("log lines were dropped, since standard error was not being read", "count", count)
			}
			if line == nil {
				q.flushed <- struct{}{}
			} else {
				_, _ = out.Write(line) // there is nowhere to report a failure
			}
		}
	}()
	return q
}

func (q *logQueue) Write(line []byte) (int, error) {
	select {
	case q.lines <- bytes.Clone(line):
	default:
		q.dropped.Add(1)
	}
	return len(line), nil
}

func (q *logQueue) flush() {
	q.lines <- nil
	<-q.flushed
}
