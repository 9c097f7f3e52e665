package store

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/cryptotest"

	"leveret.example/leveret/shard/store/disk/faulty"
)

var (
	firstSeed = flag.Uint64("first-seed", 0, "the simulations' first seed")
	seedCount = flag.Uint64("seeds", 60, "how many seeds the simulations run")
)

const livesPerSeed = 12

// world is the faulty disk, and what both simulations do to it.
type world struct {
	random  *rand.Rand
	disk    *faulty.Disk
	log     logBook
	rotting bool // bits are flipped
	flipped bool
	crashes int
}

func newWorld(seed uint64) *world {
	random := newRandom(seed)
	return &world{random: random, disk: faulty.New(random), rotting: seed%4 == 3}
}

func (w *world) chance(oneIn int) bool { return w.random.IntN(oneIn) == 0 }

func (w *world) heal() {
	w.disk.Capacity, w.disk.WriteFaults, w.disk.ReadFaults = 0, 0, 0
}

func (w *world) changeWeather() {
	switch w.heal(); w.random.IntN(8) {
	case 0:
		w.disk.Capacity = w.disk.Used() + 1 + w.random.Int64N(64<<10)
	case 1:
		w.disk.WriteFaults = []float64{0.02, 0.2, 1}[w.random.IntN(3)]
	case 2:
		w.disk.ReadFaults = []float64{0.005, 1}[w.random.IntN(2)]
	}
}

// rot flips a bit, most often one that matters.
func (w *world) rot() {
	if names := w.disk.Names(); w.rotting && len(names) > 0 {
		name := names[w.random.IntN(len(names))]
		contents := w.disk.Contents(name)
		for tries := 20; tries > 0 && len(contents) > 0; tries-- {
			if offset := w.random.IntN(len(contents)); contents[offset] != 0 {
				w.disk.Flip(name, offset, w.random.IntN(8))
				w.flipped = true
				return
			}
		}
	}
}

// damageReported is the only excuse for a broken promise.
func (w *world) damageReported() bool {
	return w.flipped && (w.log.has(damageFound) || w.log.has(tornDropped))
}

// live runs one life of a process, which may crash at any operation, and reports whether the power
// was cut afterwards.
func (w *world) live(life func()) (powerCut bool) {
	w.disk.CrashAfter = 1 + w.random.IntN([]int{25, 300, 1500}[w.random.IntN(3)])
	if w.disk.Run(life) {
		w.crashes++
	}
	w.disk.CrashAfter, w.disk.OpenFiles = 0, 0
	if powerCut = !w.chance(3); powerCut {
		w.disk.CutPower()
	}
	if w.chance(3) {
		w.rot()
	}
	return powerCut
}

// judge returns the promise that was broken, if any.
func (w *world) judge(simulate func()) (err error) {
	defer func() {
		cause := recover()
		if broken, ok := cause.(violation); ok {
			err = fmt.Errorf("%s\n%s", broken, strings.Join(w.log.lines[max(0, len(w.log.lines)-10):], "\n"))
		} else if cause != nil {
			panic(cause)
		}
	}()
	simulate()
	return nil
}

func runSeeds(t *testing.T, simulate func(*world)) {
	crashes := 0
	for seed := *firstSeed; seed < *firstSeed+*seedCount; seed++ {
		cryptotest.SetGlobalRandom(t, seed) // for the files' stamps
		w := newWorld(seed)
		if err := w.judge(func() { simulate(w) }); err != nil {
			t.Errorf("seed %d: %v", seed, err)
		}
		crashes += w.crashes
	}
	t.Logf("%d seeds, %d crashes", *seedCount, crashes)
}
