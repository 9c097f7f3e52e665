package store

import (
	"bytes"
	"encoding/binary"
	"log/slog"
	"slices"
	"testing"
)

func TestJournalSimulation(t *testing.T) { runSeeds(t, simulateJournal) }

// journalSimulation numbers its entries, and knows each list of them that the disk may hold.
type journalSimulation struct {
	*world
	promised []uint64
	attempts [][]uint64 // the outcomes of calls that failed or were cut short since
	last     uint64
}

func journalEntry(number uint64) []byte {
	return append(binary.LittleEndian.AppendUint64(nil, number), body(number, int(number*number%701*(1+number%13/12*9)))...)
}

func simulateJournal(w *world) {
	s := &journalSimulation{world: w}
	for range livesPerSeed {
		w.live(func() {
			w.changeWeather()
			s.life(w.random.IntN(200))
		})
	}
	w.heal()
	s.life(0)
}

func (s *journalSimulation) life(calls int) {
	j, entries, damaged, err := openCatalog(newFolder(s.disk, "data", slog.New(&s.log)), smallLimits.journalRoom)
	if err != nil {
		require(s.disk.ReadFaults > 0 || s.disk.WriteFaults > 0, "OpenJournal: %v", err)
		return
	}
	var found []uint64
	for _, entry := range entries {
		found = append(found, binary.LittleEndian.Uint64(entry))
		require(bytes.Equal(entry, journalEntry(found[len(found)-1])), "an entry is altered")
	}
	possible := append(slices.Clone(s.attempts), s.promised)
	expected := slices.ContainsFunc(possible, func(list []uint64) bool { return slices.Equal(list, found) })
	require(expected || s.damageReported(), "an entry is lost or invented: %v for %v", found, s.promised)
	require(slices.IsSorted(found), "entries are out of order")
	require(!damaged || s.flipped, "a torn write was taken for damage")
	if s.promised, s.attempts = found, possible; j.writer != nil {
		s.attempts = nil
	}

	for range calls {
		if s.chance(20) {
			s.changeWeather()
		}
		if s.chance(15) {
			kept := slices.DeleteFunc(slices.Clone(s.promised), func(uint64) bool { return s.chance(2) })
			entries = entries[:0]
			for _, number := range kept {
				entries = append(entries, journalEntry(number))
			}
			s.attempt(kept, func() error { return j.Rewrite(entries) })
		} else {
			s.last++
			s.attempt(append(slices.Clone(s.promised), s.last), func() error { return j.Append(journalEntry(s.last)) })
		}
	}
	require(j.Close() == nil || s.disk.WriteFaults > 0, "Close fails")
	require(s.disk.OpenFiles == 0, "files stay open")
}

func (s *journalSimulation) attempt(outcome []uint64, call func() error) {
	s.attempts = append(s.attempts, outcome)
	if err := call(); err == nil {
		s.promised, s.attempts = outcome, nil
	} else {
		require(s.disk.Capacity > 0 || s.disk.ReadFaults > 0 || s.disk.WriteFaults > 0, "on a disk that works: %v", err)
	}
}
