const panel = document.getElementById("explore");
const slider = panel.querySelector("input");
const points = JSON.parse(panel.dataset.points);

function show() {
  const point = points[slider.value];
  for (const output of panel.querySelectorAll("[data-shows]")) output.textContent = point[output.dataset.shows];
  for (const marker of document.querySelectorAll(".marker")) {
    const { box, x, y } = JSON.parse(marker.dataset.frame);
    marker.hidden = point.x < x[0] || point.x > x[1] || point.y < y[0] || point.y > y[1];
    marker.style.left = `${100 * (box[0] + (box[2] * (point.x - x[0])) / (x[1] - x[0]))}%`;
    marker.style.bottom = `${100 * (box[1] + (box[3] * (point.y - y[0])) / (y[1] - y[0]))}%`;
  }
}

slider.addEventListener("input", show);
// Going back to the page can restore the slider's position after this script has run.
window.addEventListener("pageshow", show);
panel.hidden = false;
show();
