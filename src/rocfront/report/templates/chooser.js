const chooser = document.getElementById("chooser");
const panel = document.getElementById("explore");
const slider = document.getElementById("stop");
const stops = [...chooser.querySelectorAll("tbody tr")].map((row) => row.dataset);
const marker = chooser.querySelector(".marker");

// Where a stop lies on the chart, as shares of its width and height from the lower left corner.
function place(stop) {
  const { box, x, y } = JSON.parse(marker.dataset.frame);
  return [box[0] + (box[2] * (stop.x - x[0])) / (x[1] - x[0]), box[1] + (box[3] * (stop.y - y[0])) / (y[1] - y[0])];
}

function show() {
  const stop = stops[slider.value];
  for (const output of panel.querySelectorAll("[data-shows]")) output.textContent = stop[output.dataset.shows];
  slider.setAttribute("aria-valuetext", stop.name);
  if (!marker) return;
  const [across, up] = place(stop);
  Object.assign(marker.style, { left: `${100 * across}%`, bottom: `${100 * up}%` });
  marker.hidden = false;
}

function pickNearest(event) {
  if (!event.buttons) return;
  const chart = marker.parentElement.getBoundingClientRect();
  const across = (event.clientX - chart.left) / chart.width;
  const up = (chart.bottom - event.clientY) / chart.height;
  const distances = stops.map(place).map(([x, y]) => Math.hypot(x - across, y - up));
  slider.value = distances.indexOf(Math.min(...distances));
  show();
}

slider.addEventListener("input", show);
for (const type of ["pointerdown", "pointermove"]) marker?.parentElement.addEventListener(type, pickNearest);
// Going back to the page can restore the slider's position after this script has run.
window.addEventListener("pageshow", show);
chooser.classList.add("scripted");
panel.hidden = false;
show();
