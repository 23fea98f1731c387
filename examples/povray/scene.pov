// Five mirrored spheres on a chequered floor.
#version 3.7;
global_settings { assumed_gamma 1 }

camera { location <0, 3, -8> look_at <0, 1, 0> right x * image_width / image_height }
light_source { <-10, 15, -10> rgb 1 }
background { rgb <0.3, 0.5, 0.9> }
plane { y, 0 pigment { checker rgb 0.9 rgb 0.1 } }

#for (Step, 0, 4)
  sphere {
    <2.2, 1, 0>, 1
    rotate y * 72 * Step
    pigment { rgb <Step / 4, 0.4, 1 - Step / 4> }
    finish { reflection 0.4 specular 0.6 }
  }
#end
