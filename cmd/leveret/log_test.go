package main

import (
	"bufio"
	"encoding/json"
	"io"
	"log/slog"
	"testing"
)

func TestALogThatNobodyReadsHoldsNobodyUpAndCountsWhatItDrops(t *testing.T) {
	const total = 2 * maxWaitingLines
	reader, writer := io.Pipe()
	queue := newLogQueue(writer, newLogger(writer, true, slog.LevelInfo))
	logger := newLogger(queue, true, slog.LevelInfo)
	for i := range total {
		logger.Info("event", "number", i)
	}
	go func() {
		queue.flush()
		_ = writer.Close()
	}()

	kept, dropped, last := 0, 0, -1
	for lines := bufio.NewScanner(reader); lines.Scan(); {
		var line struct{ Number, Count int }
		if err := json.Unmarshal(lines.Bytes(), &line); err != nil {
			t.Fatalf("%v: %s", err, lines.Bytes())
		}
		if dropped += line.Count; line.Count > 0 {
			continue
		}
		if line.Number <= last {
			t.Fatalf("line %d came after line %d", line.Number, last)
		}
		kept, last = kept+1, line.Number
	}
	if kept < maxWaitingLines || kept+dropped != total {
		t.Fatalf("of %d lines, %d were kept and %d reported as dropped", total, kept, dropped)
	}
}
