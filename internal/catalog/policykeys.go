package catalog

import (
	"regexp"
	"slices"

	"leveret.example/leveret/frame"
)

// MaxDefinitionSize is the longest definition of a policy, in bytes.
const MaxDefinitionSize = 64 << 10

// merge says how an operator policy's value combines with a policy's.
type merge uint8

const (
	notForOperators merge = iota
	stricterWins
	operatorWins
)

type policyKeyRule struct {
	check rule
	merge merge
}

var maxAgeForm = regexp.MustCompile(`^0*[1-9][0-9]*[YMDhms]$`)

func maxAge(v frame.Value) string {
	if !maxAgeForm.Match(v.Data) {
		return "invalid_max_age"
	}
	return anyString(v)
}

func anything(frame.Value) string { return "" }

var policyKeys = map[string]policyKeyRule{
	"alternate-exchange":      {check: shortString},
	"consumer-timeout":        {check: atLeast(0)},
	"dead-letter-exchange":    {check: shortString},
	"dead-letter-routing-key": {check: shortString},
	"dead-letter-strategy":    {check: knownStrategy},
	"delivery-limit":          {anyInteger, stricterWins},
	"expires":                 {atLeast(1), stricterWins},
	"max-length":              {atLeast(0), stricterWins},
	"max-length-bytes":        {atLeast(0), stricterWins},
	"message-ttl":             {atLeast(0), stricterWins},
	"overflow":                {knownOverflow, operatorWins},
	"target-group-size":       {atLeast(1), operatorWins},
	"ha-mode":                 {anyString, operatorWins},
	"ha-params":               {anything, operatorWins},
	UpstreamKey:               {check: anyString},
	UpstreamSetKey:            {check: anyString},
	UpstreamPatternKey:        {check: anyString},

	// These have no effect here. Definitions from RabbitMQ carry them, so they are kept.
	"initial-cluster-size":          {check: atLeast(0)},
	"max-age":                       {check: maxAge},
	"max-in-memory-bytes":           {atLeast(0), stricterWins},
	"max-in-memory-length":          {atLeast(0), stricterWins},
	"queue-leader-locator":          {check: knownLeaderLocator},
	"queue-master-locator":          {anyString, operatorWins},
	"queue-mode":                    {check: knownQueueMode},
	"queue-version":                 {knownQueueVersion, operatorWins},
	"stream-filter-size-bytes":      {check: integer(16, 255, "{value_too_large,%d}")},
	"stream-max-segment-size-bytes": {check: atLeast(0)},
	"ha-sync-mode":                  {anyString, operatorWins},
	"ha-sync-batch-size":            {check: anyInteger},
	"ha-promote-on-failure":         {check: anyString},
	"ha-promote-on-shutdown":        {check: anyString},
}

func (s *PolicySpec) checkDefinition() error {
	if len(s.Definition) == 0 {
		return invalid("definition is empty: no policy provided")
	}
	for key, value := range s.Definition.All() {
		rule, known := policyKeys[string(key)]
		switch {
		case !known:
			return invalid("definition: '%s' is not a recognised policy setting", key)
		case s.Operator && rule.merge == notForOperators:
			return invalid("definition: '%s' is not a recognised operator policy setting", key)
		case rule.check(value) != "":
			return invalid("definition: '%v' is not a valid value for '%s'", plain(value), key)
		}
	}
	return checkSize("definition", len(s.Definition), MaxDefinitionSize)
}

func mergeDefinitions(policy, operator frame.Table) frame.Table {
	if len(operator) == 0 {
		return policy
	}
	var merged frame.Table
	for key, value := range policy.All() {
		if _, overruled := operator.Get(string(key)); !overruled {
			merged = merged.With(string(key), value)
		}
	}
	for key, value := range operator.All() {
		if own, _ := policy.Get(string(key)); policyKeys[string(key)].merge == stricterWins {
			value = stricter(own, value)
		}
		merged = merged.With(string(key), value)
	}
	return slices.Clip(merged)
}
