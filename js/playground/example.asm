ps_4_0
.bind Lighting b0
.member direction 0 12 float 1 3 0
.member ambient 12 4 float 1 1 0
.member colour 16 16 float 1 4 0
.bind cloth t0
.bind clothSampler s0
dcl_constantbuffer cb0[2], immediateIndexed
dcl_sampler s0, mode_default
dcl_resource_texture2d (float,float,float,float) t0
dcl_input_ps linear v1.xy : TEXCOORD0 float
dcl_input_ps linear v2.xyz : NORMAL0 float
dcl_output o0.xyzw : SV_Target0 float
dcl_temps 2
dp3 r0.x, v2.xyzx, v2.xyzx
rsq r0.x, r0.x
mul r0.xyz, r0.xxxx, v2.xyzx
dp3_sat r0.x, r0.xyzx, -cb0[0].xyzx
mad r0.xyz, cb0[1].xyzx, r0.xxxx, cb0[0].wwww
sample r1.xyzw, v1.xyxx, t0.xyzw, s0
mul o0.xyz, r0.xyzx, r1.xyzx
mov o0.w, r1.w
ret
