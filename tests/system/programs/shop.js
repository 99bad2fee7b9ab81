// shop.js SECONDS: checkout spends all the time in total, whose recursion keeps it from being inlined.
function total(items) {
  return items < 2 ? 1 : total(items - 1) + total(items - 2);
}

function checkout(seconds) {
  while (process.cpuUsage().user < seconds * 1e6) total(28);
}

checkout(Number(process.argv[2]));
