package perf

import (
	"cmp"
	"context"
	"errors"
	"os"
	"runtime"
	"time"

	"leveret.example/leveret/perf/process"
)

// Pinning says whether the broker and the load generator each get a core of their own.
type Pinning string

// The pinnings. PinningAuto is pinned wherever that is possible, and PinningBoth adds unpinned.
const (
	Pinned      Pinning = "pinned"
	Unpinned    Pinning = "unpinned"
	PinningAuto Pinning = "auto"
	PinningBoth Pinning = "both"
)

// stage is where brokers run.
type stage struct {
	dataDir                   string // holds each fresh broker's own folder
	pinning                   Pinning
	brokerCore, generatorCore int
}

// stagesFor returns one stage, or for PinningBoth up to two.
func stagesFor(pinning Pinning, dataDir string) ([]stage, error) {
	dataDir = cmp.Or(dataDir, os.TempDir())
	if err := os.MkdirAll(dataDir, 0o700); err != nil {
		return nil, err
	}
	unpinned := stage{dataDir: dataDir, pinning: Unpinned}
	cores, err := process.Cores(os.Getpid())
	if err == nil && len(cores) < 2 {
		err = errors.New("pinning needs two cores")
	}
	if err != nil && pinning == Pinned {
		return nil, err
	}
	if err != nil || pinning == Unpinned {
		return []stage{unpinned}, nil
	}
	pinned := stage{dataDir: dataDir, pinning: Pinned, brokerCore: cores[0], generatorCore: cores[1]}
	if pinning == PinningBoth {
		return []stage{pinned, unpinned}, nil
	}
	return []stage{pinned}, nil
}

// running is a broker on a stage. A fresh one has its URI, PID and DataDir filled in.
type running struct {
	broker
	stage       stage
	child       *process.Child
	nodes       int
	others      []*process.Child // the rest of its cluster
	launched    time.Time
	queuePrefix string
}

// with brings a broker on for the length of use, and then leaves the machine as it was.
func (s stage) with(ctx context.Context, b broker, scenario Scenario, use func(*running) error) (err error) {
	if s.pinning == Pinned {
		defer runtime.SetDefaultGOMAXPROCS()
		for pid, core := range map[int]int{os.Getpid(): s.generatorCore, b.PID: s.brokerCore} {
			if pid == 0 {
				continue
			}
			restore, pinErr := process.Pin(pid, core)
			if pinErr != nil {
				return pinErr
			}
			defer func() { err = cmp.Or(err, restore()) }()
		}
		runtime.GOMAXPROCS(1)
	}
	r := &running{broker: b, stage: s, nodes: scenario.Nodes}
	if !b.isFresh() {
		if scenario.TLS {
			if r.Peer, err = r.overTLS(); err != nil {
				return err
			}
		}
		return use(r)
	}
	if r.DataDir, err = os.MkdirTemp(s.dataDir, "leveret-perf-"); err != nil {
		return err
	}
	defer os.RemoveAll(r.DataDir)
	if scenario.TLS {
		if err := r.certify(); err != nil {
			return err
		}
	}
	if err := r.start(ctx); err != nil {
		return err
	}
	err = use(r)
	return cmp.Or(r.child.Stop(), stopAll(r.others), err) // a crash explains whatever went wrong for the client
}

func (r *running) start(ctx context.Context) error {
	var cores []int
	if r.stage.pinning == Pinned {
		cores = []int{r.stage.brokerCore}
	}
	r.launched = time.Now()
	var child *process.Child
	var err error
	if r.nodes > 1 {
		child, err = r.startNodes(ctx, cores, r.nodes)
	} else {
		child, err = process.Start(ctx, cores, r.binary, r.arguments()...)
	}
	if err != nil {
		return err
	}
	r.child, r.PID, r.URI = child, child.PID(), "amqp://"+child.AMQP
	if r.configFile != "" {
		r.URI = "amqps://" + child.AMQPS
	}
	return nil
}
