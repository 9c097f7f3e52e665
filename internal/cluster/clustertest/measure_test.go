package clustertest

import (
	"flag"
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"leveret.example/leveret/perf/process"
)

// go test ./internal/cluster/clustertest -run Measure -v -measure
var measure = flag.Bool("measure", false, "take the figures in docs/performance.md, on a machine that is otherwise idle")

func startMeasuring(t *testing.T, o options) (c *cluster, n1, n2, n3 *node) {
	if !*measure {
		t.Skip("it runs only with -measure")
	}
	o.alert = true
	return start(t, o)
}

// declareMany makes queues q1, q2 and so on, and waits until they have settled.
func (n *node) declareMany(count int) (flags []string) {
	var queues []object
	for i := range count {
		queues = append(queues, object{"vhost": "/", "name": fmt.Sprint("q", i+1), "durable": true})
	}
	check(n.t, n.call(http.MethodPost, "definitions", object{"queues": queues}, nil))
	n.awaitReplicasOn(n.nodes...)
	n.awaitLeaders(n.nodes...)
	return []string{"--workload", "topic", "--bindings", fmt.Sprint(count), "--keys", fmt.Sprint(count), "-qp", "q%d", "-qpf", "1", "-qpt", fmt.Sprint(count)}
}

// A confirm's latency counts from when its message was due, so the worst is the length of the stall.
func TestMeasureTheStallWhenALeaderIsLost(t *testing.T) {
	for _, count := range []int{3, 1000} {
		for name, fault := range map[string]func(*node){"stopped": (*node).stop, "killed": (*node).kill, "paused": (*node).pause, "isolated": (*node).isolate} {
			t.Run(fmt.Sprint(count, " ", name), func(t *testing.T) {
				c, n1, _, _ := startMeasuring(t, options{wired: name == "isolated"})
				wait := c.benchProgram(c.except(n1), append(n1.declareMany(count), "-x", "2", "-y", "2", "-r", "1000", "-c", "5000", "-z", "3.5")...)
				watcher := c.nodes[1].connect()
				eventually(t, "the bench's consumers", func() bool {
					q, err := watcher.QueueDeclarePassive(fmt.Sprint("q", count), true, false, false, false, nil)
					return err == nil && q.Consumers > 0
				})
				time.Sleep(time.Second)
				fault(n1)
				result := wait()
				t.Logf("worst confirm %.0f ms, worst delivery %.0f ms", result.ConfirmLatency.Max/1000, result.Latency.Max/1000)
			})
		}
	}
}

func TestMeasureTheCopyOfAGigabyte(t *testing.T) {
	c, n1, _, n3 := startMeasuring(t, options{})
	n1.connect().declareHere("q", nil)
	c.benchProgram([]*node{n1}, "-p", "-u", "q", "-y", "0", "-s", "1KiB", "-c", "1000", "-C", fmt.Sprint(1<<20))()
	n3.kill()
	n3.wipe()
	began, peaks, copied := time.Now(), make([]uint64, len(c.nodes)), make(chan struct{})
	n3.launch()
	var sampling sync.WaitGroup
	for i, n := range c.nodes {
		sampling.Go(func() {
			for ticks := time.Tick(10 * time.Millisecond); ; {
				size, _ := process.AnonymousMemory(n.process.Pid) // or the peak stays
				select {
				case <-ticks:
					peaks[i] = max(peaks[i], size>>20)
				case <-copied:
					return
				}
			}
		})
	}
	n3.awaitLog(readyLine)
	t.Logf("serving after %v", time.Since(began))
	n1.awaitEach("the copy to begin", func(q queueRow) bool { return len(q.Members) == 2 })
	n1.awaitReplicasOn(c.nodes...)
	close(copied)
	sampling.Wait()
	t.Logf("voting after %v; peak anonymous MiB of leader, follower and copy: %v", time.Since(began), peaks)
}

func TestMeasureAThousandIdleQueues(t *testing.T) {
	const window = 10 * time.Second
	c, n1, _, _ := startMeasuring(t, options{})
	c.benchProgram(c.nodes, append(n1.declareMany(1000), "-C", "5000", "-c", "100")...)()
	time.Sleep(window + time.Second) // until their last checkpoints
	used := func() (all []time.Duration) {
		for _, n := range c.nodes {
			spent, err := process.CPUTime(n.process.Pid)
			check(t, err)
			all = append(all, spent)
		}
		return all
	}
	before := used()
	time.Sleep(window)
	for i, after := range used() {
		size, _ := process.AnonymousMemory(c.nodes[i].process.Pid)
		t.Logf("%s: %.2f%% of a core, %d MiB", c.nodes[i].name, 100*float64(after-before[i])/float64(window), size>>20)
	}
}
