import type { Lane } from "./lanes.ts";

export interface Share extends Lane {
  count: number;
}

/**
 * Hands out `slots` one by one: to the project with the fewest rollouts running, and within it to
 * the lane with the fewest. Ties go by chance, or a lone slot would always go to the same lane.
 */
export function shareOut(lanes: Lane[], slots: number, random = Math.random): Share[] {
  const runningIn = new Map<string, number>();
  const loadOf = ({ project_id }: Lane): number => runningIn.get(project_id) ?? 0;
  for (const lane of lanes) runningIn.set(lane.project_id, loadOf(lane) + lane.running);

  // Fractions that only break ties. A project draws one, however many lanes it has.
  const luckOf = new Map([...runningIn.keys()].map((project) => [project, random()]));
  const shares = lanes.map((lane) => ({ ...lane, count: 0, luck: random() }));
  type Contender = (typeof shares)[number];
  const projectRank = (share: Contender): number =>
    loadOf(share) + (luckOf.get(share.project_id) ?? 0);
  const laneRank = (share: Contender): number => share.running + share.count + share.luck;
  const earlier = (a: Contender, b: Contender): Contender =>
    (projectRank(a) - projectRank(b) || laneRank(a) - laneRank(b)) <= 0 ? a : b;

  for (let slot = 0; slot < slots; slot++) {
    const wanting = shares.filter(({ count, claimable }) => count < claimable);
    if (wanting.length === 0) break;
    const next = wanting.reduce(earlier);
    next.count++;
    runningIn.set(next.project_id, loadOf(next) + 1);
  }
  return shares.filter(({ count }) => count > 0);
}
