package cutover

import (
	"context"
	"slices"
	"time"

	"onesource/internal/errs"
	"onesource/internal/plan"
	"onesource/internal/postgres/pgswap"
	"onesource/internal/xslices"
)

const (
	// minTableSwapTime is the least time that the catalog work for one table takes under the swap's locks.
	minTableSwapTime = 3 * time.Millisecond
	// plannedTableSwapTime leaves a margin for dependent objects and for a busy server.
	plannedTableSwapTime = 50 * time.Millisecond
)

// swapGroup holds pipelines that swap in one transaction.
type swapGroup []*plan.Pipeline

// filterShadowed returns the pipelines whose phase changes by a swap.
func filterShadowed(pipelines []*plan.Pipeline) []*plan.Pipeline {
	return slices.DeleteFunc(slices.Clone(pipelines), func(p *plan.Pipeline) bool { return p.Shadow == nil })
}

// filterInPlace returns the pipelines that filterShadowed drops.
func filterInPlace(pipelines []*plan.Pipeline) []*plan.Pipeline {
	return slices.DeleteFunc(slices.Clone(pipelines), func(p *plan.Pipeline) bool { return p.Shadow != nil })
}

func listShadowTargets(pipelines []*plan.Pipeline) []*plan.Target {
	return xslices.Map(pipelines, func(p *plan.Pipeline) *plan.Target { return p.Shadow })
}

// planGroups divides the pipelines that have shadow tables into transactions. It takes no lock.
func (o *operation) planGroups(ctx context.Context, pipelines []*plan.Pipeline) ([]swapGroup, error) {
	shadowed := filterShadowed(pipelines)
	if len(shadowed) == 0 {
		return nil, nil
	}
	if !o.options.Independent {
		return o.packGroups([]swapGroup{shadowed})
	}
	tables := xslices.Map(shadowed, (*plan.Pipeline).Table)
	linkedOIDs := map[*plan.Pipeline][]uint32{}
	for _, pipeline := range shadowed {
		oids, err := pgswap.ListLinkedRelations(ctx, o.scope.Postgres, pipeline.Table(), tables)
		if err != nil {
			return nil, err
		}
		linkedOIDs[pipeline] = oids
	}
	return o.packGroups(findLinkedComponents(shadowed, linkedOIDs))
}

// packGroups merges consecutive components while they fit MaxPause. It never splits a component.
func (o *operation) packGroups(components []swapGroup) ([]swapGroup, error) {
	maxGroupSize := int(o.options.MaxPause / plannedTableSwapTime)
	var groups []swapGroup
	for _, component := range components {
		if err := o.checkGroupSize(component); err != nil {
			return nil, err
		}
		last := len(groups) - 1
		if last >= 0 && len(groups[last])+len(component) <= maxGroupSize {
			groups[last] = append(groups[last], component...)
		} else {
			groups = append(groups, component)
		}
	}
	return groups, nil
}

// checkGroupSize refuses tables that must swap together, but cannot do so within MaxPause.
func (o *operation) checkGroupSize(group swapGroup) error {
	minDuration := time.Duration(len(group)) * minTableSwapTime
	if minDuration <= o.options.MaxPause*4/5 {
		return nil
	}
	return errs.NewProblem(o.scope.Name,
		"Choose fewer with --only, or raise --max-pause. Under --all, only linked tables share a transaction.",
		"%d tables cannot be swapped in one transaction within --max-pause %v; %s and the others take at least %v",
		len(group), o.options.MaxPause, group[0].State.Names.Table, minDuration)
}

// findLinkedComponents returns the connected components of the pipelines. Two are connected if their swaps alter the
// same object, as they do when a foreign key, a view, a routine or a policy links them.
func findLinkedComponents(pipelines []*plan.Pipeline, linkedOIDs map[*plan.Pipeline][]uint32) []swapGroup {
	pipelinesByOID := map[uint32][]*plan.Pipeline{}
	for _, pipeline := range pipelines {
		for _, oid := range linkedOIDs[pipeline] {
			pipelinesByOID[oid] = append(pipelinesByOID[oid], pipeline)
		}
	}
	var components []swapGroup
	visited := map[*plan.Pipeline]bool{}
	for _, root := range pipelines {
		var component swapGroup
		for queue := []*plan.Pipeline{root}; len(queue) > 0; queue = queue[1:] {
			pipeline := queue[0]
			if visited[pipeline] {
				continue
			}
			visited[pipeline] = true
			component = append(component, pipeline)
			for _, oid := range linkedOIDs[pipeline] {
				queue = append(queue, pipelinesByOID[oid]...)
				delete(pipelinesByOID, oid)
			}
		}
		if component != nil {
			components = append(components, component)
		}
	}
	return components
}
