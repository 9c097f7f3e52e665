package clustertest

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
)

type object = map[string]any

// call uses the HTTP API, and decodes the answer into result unless that is nil.
func (n *node) call(method, path string, body, result any) error {
	var encoded []byte
	if body != nil {
		encoded, _ = json.Marshal(body) // it has only strings and numbers
	}
	ctx, cancel := context.WithTimeout(n.t.Context(), patience)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, "http://guest:guest@"+n.httpAddress()+"/api/"+path, bytes.NewReader(encoded))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Close = true // a kept connection would not outlast a restart
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	switch {
	case response.StatusCode >= http.StatusBadRequest:
		return fmt.Errorf("%s %s: %s: %s", method, path, response.Status, answer)
	case err != nil || result == nil:
		return err
	}
	return json.Unmarshal(answer, result)
}

func (n *node) put(path string, body any) {
	n.t.Helper()
	check(n.t, n.call(http.MethodPut, path, body, nil))
}

func (n *node) delete(path string) {
	n.t.Helper()
	check(n.t, n.call(http.MethodDelete, path, nil, nil))
}

// list returns the names in a listing, sorted.
func (n *node) list(path string) (all []string) {
	n.t.Helper()
	var rows []struct{ Name string }
	check(n.t, n.call(http.MethodGet, path, nil, &rows))
	for _, row := range rows {
		all = append(all, row.Name)
	}
	slices.Sort(all)
	return all
}

type queueRow struct {
	Name, Leader              string
	Members, Online, Learners []string
	Replicas                  []struct{ Lag int }
}

// settled is true once all of a queue's replicas vote and have all its entries.
func (q queueRow) settled() bool {
	lags := slices.ContainsFunc(q.Replicas, func(r struct{ Lag int }) bool { return r.Lag > 0 })
	return q.Leader != "" && !lags && len(q.Learners) == 0 && slices.Equal(q.Members, q.Online)
}

func (n *node) awaitQueues(what string, holds func([]queueRow) bool) {
	n.t.Helper()
	var rows []queueRow
	held := false
	defer func() {
		if !held {
			n.t.Logf("the queues: %.2000s", fmt.Sprint(rows))
		}
	}()
	eventually(n.t, what, func() bool {
		rows = nil
		held = n.call(http.MethodGet, "queues", nil, &rows) == nil && holds(rows)
		return held
	})
}

func (n *node) awaitEach(what string, holds func(queueRow) bool) {
	n.t.Helper()
	n.awaitQueues(what, func(rows []queueRow) bool {
		return !slices.ContainsFunc(rows, func(q queueRow) bool { return !holds(q) })
	})
}

// awaitReplicasOn waits until every queue has settled on just these nodes.
func (n *node) awaitReplicasOn(nodes ...*node) {
	n.t.Helper()
	n.awaitEach(fmt.Sprint("replicas on ", names(nodes)), func(q queueRow) bool { return q.settled() && slices.Equal(q.Members, names(nodes)) })
}

// awaitLeaders waits until just these nodes lead, and none more than one queue more than another.
func (n *node) awaitLeaders(nodes ...*node) {
	n.t.Helper()
	n.awaitQueues(fmt.Sprint("leaders to spread over ", names(nodes)), func(rows []queueRow) bool {
		counts := make([]int, len(nodes))
		for _, q := range rows {
			i := slices.Index(names(nodes), q.Leader)
			if i < 0 {
				return false
			}
			counts[i]++
		}
		return slices.Max(counts)-slices.Min(counts) <= 1
	})
}
