#pragma once

#include <string_view>

namespace rlverif::detail {

/// The style sheet of every page, for the screen and for paper.
inline constexpr std::string_view page_style = R"css(
*{box-sizing:border-box;-webkit-print-color-adjust:exact;print-color-adjust:exact}
body{margin:0 auto;padding:36px 24px;max-width:928px;background:#fff;color:#1b2129;overflow-wrap:anywhere;
font:15px/1.5 system-ui,-apple-system,"Segoe UI",Roboto,"Liberation Sans",Arial,sans-serif}
h1{margin:0 0 12px;font-size:16px;font-weight:600;color:#525c69}
h2{margin:34px 0 10px;padding-bottom:5px;font-size:19px;border-bottom:1px solid #d5dae0}
h3{margin:22px 0 6px;font-size:16px}
p{margin:10px 0}
.verdict{padding:16px 20px;border-left:6px solid #6b7684;background:#f3f5f7}
.verdict.good{border-color:#0072b2;background:#edf5fa}
.verdict.bad{border-color:#d55e00;background:#fcf3ec}
.verdict p{margin:0;color:#3d4652}
.verdict .sentence{margin-bottom:10px;font-size:22px;line-height:1.3;font-weight:600;color:#1b2129}
.tag{display:inline-block;margin-right:8px;padding:1px 10px;border:1.5px solid #1b2129;border-radius:12px;
font-size:13px;font-weight:600;color:#1b2129;background:#fff}
.tag.proved{color:#fff;background:#1b2129}
.tag.learned_model,.tag.sampled{border-style:dashed}
.claim .tag{margin-right:4px;padding:0 8px;border-width:1px;font-size:12px}
.warnings{margin:16px 0;padding:10px 16px;border:1px solid #e69f00;background:#fffaeb}
.warnings ul{margin:2px 0;padding-left:20px}
.keys{display:flex;flex-wrap:wrap;gap:12px;margin:16px 0}
.keys div{flex:1 1 auto;padding:10px 14px;border:1px solid #d5dae0}
.keys dt,.keys .note{font-size:13px;color:#525c69}
.keys dd{margin:0}
.keys .value{font-size:19px;font-weight:600}
table{width:100%;margin:14px 0;border-collapse:collapse;font-size:14px;font-variant-numeric:tabular-nums}
table.narrow{width:auto;min-width:50%}
caption,figcaption{text-align:left;font-size:13.5px;color:#525c69}
caption{padding-bottom:6px}
th,td{padding:5px 8px;text-align:left;vertical-align:top;border-bottom:1px solid #e4e8ec}
th{vertical-align:bottom;border-bottom:1.5px solid #6b7684}
.number{text-align:right}
.number+.text{padding-left:24px}
.short{overflow-wrap:normal}
.figures{display:flex;gap:24px;margin:16px 0}
figure{flex:1 1 0;min-width:0;margin:0}
figcaption{margin-top:6px}
.drawing{display:block;width:100%;height:auto;margin:0 auto;font-size:13px}
.drawing text{fill:#3d4652}
.drawing .name{fill:#1b2129;font-weight:600}
.legend{display:flex;flex-wrap:wrap;justify-content:center;gap:0 16px;margin:4px 0;padding:0;list-style:none;font-size:13px}
.legend svg{margin-right:5px;vertical-align:-1px}
footer{margin-top:36px;padding-top:6px;border-top:1px solid #d5dae0;font-size:13px;color:#525c69}
pre{margin:0;padding:8px 12px;white-space:pre-wrap;background:#f3f5f7;color:#1b2129;
font:12.5px/1.5 ui-monospace,Menlo,Consolas,"Liberation Mono",monospace}
@media screen and (max-width:640px){.figures{flex-direction:column}figure{flex:none}}
@page{margin:16mm 14mm}
@media print{body{padding:0;max-width:none;font-size:13px}table,caption,figcaption{font-size:12px}
.keys{gap:8px}.keys div{padding:6px 10px}.keys .value{font-size:16px}.keys dt,.keys .note,.legend{font-size:11px}
.legend{gap:0 10px}th,td{padding:3px 8px}
h2,h3,h2+p,h3+p,caption{break-after:avoid}.verdict,.warnings,.keys,.figures,table,tr,footer{break-inside:avoid}}
)css";

}  // namespace rlverif::detail
