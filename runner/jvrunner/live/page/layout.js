// Lays out a graph in layers, after Sugiyama. A link has a place of its own in each layer that it crosses, and bends
// only between layers, so it never passes behind a card. "Along" is the direction of flow.

const SPACING = { card: 16, link: 12 };
const GAP = { least: 22, most: 80 };
const SWEEPS = 4;

const mean = (numbers) => numbers.reduce((sum, each) => sum + each, 0) / numbers.length;

/**
 * `cards` are boxes, {width, height}, each after those that feed it. `links` have the indexes `from` and `to`, and
 * the box of their label. Returns the size of it all, the centre of each card and label, and each link's SVG path.
 */
export function layOut(cards, links, downwards) {
  const place = ({ width, height }, spacing) => ({
    length: downwards ? height : width,
    breadth: downwards ? width : height,
    spacing,
    across: 0,
    before: [],
    after: [],
  });
  const layers = [];
  const depths = depthsOf(cards, links);
  const places = cards.map((card) => place(card, SPACING.card));
  places.forEach((each, index) => (layers[depths[index]] ??= []).push(each));
  const routes = links.map(({ from, to, label }) => {
    const route = [places[from]];
    for (let depth = depths[from] + 1; depth < depths[to]; depth++) {
      route.push(place(depth === depths[to] - 1 ? label : { width: 0, height: 0 }, SPACING.link));
      (layers[depth] ??= []).push(route.at(-1));
    }
    route.push(places[to]);
    route.slice(1).forEach((next, index) => {
      route[index].after.push(next);
      next.before.push(route[index]);
    });
    return route;
  });
  const [width, height] = turn(...arrange(layers));
  const centre = (each) => turn(each.along, each.across);

  function turn(along, across) {
    return downwards ? [across, along] : [along, across];
  }

  function path(route) {
    const [first, last] = [route[0], route.at(-1)];
    const offsets = [port(first, first.after, route[1]), ...route.slice(1, -1).map((each) => each.across)];
    offsets.push(port(last, last.before, route.at(-2)));
    let text = `M${turn(first.along + first.length / 2, offsets[0])}`;
    route.slice(1).forEach((next, index) => {
      const [start, end, from, to] = [route[index].layer.end, next.layer.start, offsets[index], offsets[index + 1]];
      const middle = (start + end) / 2;
      text += ` L${turn(start, from)} C${turn(middle, from)} ${turn(middle, to)} ${turn(end, to)}`;
    });
    return `${text} L${turn(last.along - last.length / 2, offsets.at(-1))} m${turn(-6, -4)} l${turn(6, 4)} l${turn(-6, 4)}`;
  }

  return { width, height, cards: places.map(centre), labels: routes.map((route) => centre(route.at(-2))), paths: routes.map(path) };
}

/** Cards take every other layer, which leaves those between for labels. A source stands just before its readers. */
function depthsOf(cards, links) {
  const depths = cards.map(() => 0);
  for (const { from, to } of links.toSorted((a, b) => a.to - b.to)) depths[to] = Math.max(depths[to], depths[from] + 2);
  for (const [from, outgoing] of Map.groupBy(links, (link) => link.from)) {
    if (!depths[from]) depths[from] = Math.min(...outgoing.map((link) => depths[link.to])) - 2;
  }
  return depths;
}

/** Gives each place its position. Returns the length and the breadth of it all. */
function arrange(layers) {
  for (let sweep = 0; sweep < SWEEPS; sweep++) {
    for (const layer of layers) align(layer, "before");
    for (const layer of layers.toReversed()) align(layer, "after");
  }
  const all = layers.flat();
  const edge = Math.min(...all.map((each) => each.across - each.breadth / 2));
  for (const each of all) each.across -= edge;
  let end = 0;
  for (const layer of layers) {
    const swerves = layer.flatMap((each) => each.before.map((feeder) => Math.abs(feeder.across - each.across)));
    const start = swerves.length ? end + Math.min(GAP.most, GAP.least + Math.max(...swerves) / 10) : end;
    end = start + Math.max(...layer.map((each) => each.length));
    for (const each of layer) Object.assign(each, { along: (start + end) / 2, layer: { start, end } });
  }
  return [end, Math.max(0, ...all.map((each) => each.across + each.breadth / 2))];
}

/** Moves each place of a layer towards its neighbours on one side, as far as the others leave room. */
function align(layer, side) {
  for (const each of layer) {
    if (each[side].length) each.across = mean(each[side].map((neighbour) => neighbour.across));
  }
  layer.sort((a, b) => a.across - b.across);
  const [forwards, backwards] = [spread(layer, 1), spread(layer.toReversed(), -1).reverse()];
  layer.forEach((each, index) => (each.across = (forwards[index] + backwards[index]) / 2));
}

/** The positions when each place pushes the next away in one direction. */
function spread(layer, direction) {
  let edge = -Infinity;
  return layer.map((each) => {
    const half = (each.breadth + each.spacing) / 2;
    const position = Math.max(direction * each.across, edge + half);
    edge = position + half;
    return direction * position;
  });
}

/** Where a link meets a card. The links of one side keep their order, and stay apart. */
function port(card, neighbours, neighbour) {
  const rank = neighbours.toSorted((a, b) => a.across - b.across).indexOf(neighbour);
  const step = Math.min(2 * SPACING.link, card.breadth / (neighbours.length + 1));
  return card.across + (rank - (neighbours.length - 1) / 2) * step;
}
