// Draws any sample along the genome, or one chromosome of it, from the bytes that render.py packed.
(async (box) => {
  "use strict";
  const MISSING = -128;
  const COLOURS = { "-1": "#0072b2", 0: "#cfd5db", 1: "#d55e00" };
  const CALLS = { "-1": "under-expressed", 0: "unchanged", 1: "over-expressed" };
  const MARGIN = { left: 46, right: 8, top: 8, bottom: 44 };
  const part = (selector) => box.querySelector(selector);
  const { samples, first, genes, megabases, chromosomes, steps, bytes } = JSON.parse(part("script").textContent);
  const packed = new Blob([Uint8Array.from(atob(bytes), (letter) => letter.charCodeAt(0))]);
  const planes = await new Response(packed.stream().pipeThrough(new DecompressionStream("deflate"))).arrayBuffer();
  const [canvas, sample, chromosome, search] = ["canvas", ".sample", ".chromosome", "input"].map(part);
  const pen = canvas.getContext("2d");
  const starts = [0];
  for (const [, size] of chromosomes) starts.push(starts.at(-1) + size);
  const chromosomeOf = (gene) => starts.findLastIndex((start) => start <= gene);
  const plane = (number) => new Int8Array(planes, (number * samples.length + sample.selectedIndex) * genes.length, genes.length);
  let view;

  // The genes in sight, and where each falls: by order over the genome, and by position on one chromosome.
  function layOut() {
    const [ratios, dosage, states, segments] = [0, 1, 2, 3].map(plane);
    const one = chromosome.selectedIndex - 1;
    const [from, to] = one < 0 ? [0, genes.length] : starts.slice(one, one + 2);
    const along = one < 0 ? (gene) => gene + 0.5 : (gene) => megabases[gene];
    const length = one < 0 ? genes.length : megabases[to - 1] * 1.01 || 1;
    const sizes = ratios.subarray(from, to).filter((value) => value !== MISSING).map(Math.abs).sort();
    const reach = Math.max(1, (1.1 * (sizes[Math.floor(0.998 * sizes.length)] ?? 0)) / steps[0]);
    const right = canvas.clientWidth - MARGIN.right, bottom = canvas.clientHeight - MARGIN.bottom;
    const xAt = (place) => MARGIN.left + (place / length) * (right - MARGIN.left);
    const yAt = (value) => MARGIN.top + ((reach - Math.max(-reach, Math.min(reach, value))) / (2 * reach)) * (bottom - 14 - MARGIN.top);
    const shown = Array.from({ length: to - from }, (_, at) => from + at);
    const [x, y] = [(gene) => xAt(along(gene)), (gene) => yAt(ratios[gene] / steps[0])];
    view = { ratios, dosage, states, segments, one, length, reach, right, bottom, xAt, yAt, x, y, shown };
  }

  function line(points, colour, width) {
    Object.assign(pen, { strokeStyle: colour, lineWidth: width });
    pen.beginPath();
    for (const point of points) pen.lineTo(...point);
    pen.stroke();
  }

  function drawAxes() {
    const { one, length, reach, right, bottom, xAt, yAt } = view;
    Object.assign(pen, { font: "12px system-ui, sans-serif", fillStyle: "#1f2933", textAlign: "right", textBaseline: "middle" });
    const step = reach > 4 ? 2 : reach > 1.5 ? 1 : 0.5;
    for (let value = -step * Math.floor(reach / step); value <= reach; value += step) pen.fillText(value, MARGIN.left - 6, yAt(value));
    pen.textAlign = "center";
    let free = 0;
    const mark = (text, x) => {
      const half = pen.measureText(text).width / 2 + 2;
      if (x - half < free || x + half > canvas.clientWidth) return;
      pen.fillText(text, x, bottom + 12);
      free = x + half;
    };
    if (one < 0) {
      chromosomes.forEach(([name, size], at) => {
        line([[xAt(starts[at]), MARGIN.top], [xAt(starts[at]), bottom]], "#d9dee3", 1);
        mark(name, xAt(starts[at] + size / 2));
      });
    } else {
      const apart = 10 ** Math.ceil(Math.log10(length / 25));
      for (let place = 0; place < length; place += apart) mark(+place.toPrecision(6), xAt(place));
    }
    line([[MARGIN.left, MARGIN.top], [MARGIN.left, bottom], [right, bottom]], "#7b8794", 1);
    const title = one < 0 ? "Chromosome (genes in order)" : `Position on chromosome ${chromosomes[one][0]} (Mb)`;
    pen.fillText(title, (MARGIN.left + right) / 2, bottom + 32);
    pen.save();
    pen.rotate(-Math.PI / 2);
    pen.fillText("log2 ratio", -yAt(0), 8);
    pen.restore();
  }

  function draw(picked) {
    const { ratios, dosage, states, segments, one, bottom, yAt, x, y, shown } = view;
    Object.assign(canvas, { width: canvas.clientWidth * devicePixelRatio, height: canvas.clientHeight * devicePixelRatio });
    pen.scale(devicePixelRatio, devicePixelRatio);
    drawAxes();
    for (const state of [0, -1, 1]) {
      const size = (one < 0 ? 1.6 : 3) + Math.abs(state);
      pen.fillStyle = COLOURS[state];
      for (const gene of shown) {
        if (states[gene] === state) pen.fillRect(x(gene) - size / 2, y(gene) - size / 2, size, size);
        if (!state || segments[gene] !== state) continue;
        const next = gene < shown.at(-1) && segments[gene + 1] === state ? gene + 1 : gene;
        pen.fillRect(x(gene), bottom - 9, x(next) - x(gene) + 1, 7);
      }
    }
    line(shown.map((gene) => [x(gene), yAt(dosage[gene] / steps[1])]), "#1f2933", 1.2);
    part("output").value = picked === undefined ? "" : describe(picked);
    if (picked !== undefined && ratios[picked] !== MISSING) pen.strokeRect(x(picked) - 5, y(picked) - 5, 10, 10);
  }

  function describe(gene) {
    const { ratios, dosage, states } = view;
    const value = ratios[gene] === MISSING ? "not measured" : `log2 ratio ${(ratios[gene] / steps[0]).toFixed(1)}, ${CALLS[states[gene]]}`;
    const place = `chromosome ${chromosomes[chromosomeOf(gene)][0]} at ${megabases[gene]} Mb`;
    return `${genes[gene]}, ${place}: ${value}; dosage ${(dosage[gene] / steps[1]).toFixed(2)}`;
  }

  function nearest({ offsetX, offsetY }) {
    const distance = (gene) => (view.ratios[gene] === MISSING ? Infinity : Math.hypot(view.x(gene) - offsetX, view.y(gene) - offsetY));
    return view.shown.reduce((best, gene) => (distance(gene) < distance(best) ? gene : best));
  }

  function sought() {
    const query = search.value.trim().toLowerCase();
    return query ? genes.findIndex((name) => name.toLowerCase() === query) : -1;
  }

  function show() {
    layOut();
    const gene = sought();
    draw(view.shown.includes(gene) ? gene : undefined);
    if (search.value.trim() && gene < 0) part("output").value = "No such gene was analysed.";
  }

  sample.append(...samples.map((name) => new Option(name)));
  sample.selectedIndex = first;
  chromosome.append(...chromosomes.map(([name]) => new Option(name)));
  sample.onchange = chromosome.onchange = canvas.onmouseleave = show;
  search.oninput = () => {
    if (sought() >= 0) chromosome.selectedIndex = chromosomeOf(sought()) + 1;
    show();
  };
  canvas.onmousemove = (event) => draw(nearest(event));
  canvas.onclick = (event) => {
    const gene = nearest(event);
    chromosome.selectedIndex = chromosomeOf(gene) + 1;
    layOut();
    draw(gene);
  };
  new ResizeObserver(show).observe(canvas);
  show();
})(document.currentScript.parentElement);
