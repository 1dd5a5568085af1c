// == patch
// The input's patches, with the image and the output in $site, and the tap and channel in $element.
let outer = $site / sizes.outputs;
let corner = place_in($output, $site % sizes.outputs) * $stride - $padding;
let at = corner + place_in($kernel, $element / $depth) * $dilation;
let middle = index_in($input, at);
let channel = $element % $depth;
