"""Fields of knowledge and their everyday terms, which link “GDPR” or “合同” to a lawyer."""

from typing import NamedTuple

from core.text.language import Phrase


class Field(NamedTuple):
    """Lists of words, in which `_` joins a pair."""

    names: str  # Of the field, and of those who practise it.
    terms: str


# A term that is common outside its field, such as "model" or "case", would seat the wrong expert.
SUBJECTS = {
    Phrase("law", "法律"): Field(
        """law lawyer legal attorney solicitor barrister paralegal general_counsel 法律 律师
        法务 法学 法官""",
        """legally illegal lawful gdpr ccpa hipaa pipl privacy compliance compliant regulation
        regulatory contract contractor licence license licensing gpl copyright patent
        trademark liability liable lawsuit sue court nda infringe infringement statute
        arbitration enforceable clause indemnity dismissal severance non_compete lease
        landlord tenant divorce defamation personal_data fair_use 法规 合法 违法 犯法 合规
        隐私 个人信息 合同 许可证 版权 著作权 专利 商标 诉讼 起诉 侵权 知识产权 数据保护
        劳动法 数据出境 仲裁 法院 竞业 违约 赔偿 条款 官司 纠纷 维权 辞退 房东 离婚 遗嘱""",
    ),
    Phrase("GPUs", "GPU"): Field(
        "gpu cuda hpc 显卡 图形处理器 高性能计算",
        """cudnn nccl nvidia nvlink rocm triton tensorrt vram hbm oom a100 h100 h200 v100 rtx
        tpu warp occupancy fp16 bf16 fp8 flops nsight fsdp deepspeed megatron vllm
        flashattention infiniband mixed_precision tensor_core tensor_parallel 显存 算子 算力
        英伟达 多卡 单卡 混合精度 分布式训练 推理加速""",
    ),
    Phrase("machine learning", "机器学习"): Field(
        """ml nlp machine_learning deep_learning computer_vision reinforcement_learning
        data_scientist 机器学习 深度学习 强化学习 算法工程师 计算机视觉 自然语言处理""",
        """llm neural transformer pytorch tensorflow jax lora finetune fine_tune pretraining
        overfit overfitting hyperparameter optimiser optimizer embedding gradient dropout
        resnet bert rag tokenizer epoch classifier distillation learning_rate batch_size
        validation_loss training_loss language_model 神经网络 大模型 微调 预训练 过拟合
        超参数 学习率 梯度 损失函数 训练集 验证集 蒸馏 收敛 分类器""",
    ),
    Phrase("statistics", "统计"): Field(
        """statistics statistician biostatistics biostatistician econometrics econometrician
        epidemiologist 统计 计量经济""",
        """statistical statistically significance variance bayesian anova bootstrap correlation
        causal outlier bonferroni confounder randomised randomized p_value t_test chi_square
        sample_size effect_size error_bar confidence_interval standard_deviation
        power_analysis linear_regression logistic_regression b_test 显著 方差 置信区间 样本量
        贝叶斯 假设检验 因果 标准差 相关性 回归分析 抽样 p值""",
    ),
    Phrase("software", "软件"): Field(
        """software programmer programming developer backend frontend full_stack 软件 编程
        程序员 架构师 后端 前端""",
        """code codebase refactor bug debug compiler python rust java javascript typescript
        golang c++ api git microservice monolith monorepo unit_test pull_request 代码 重构
        调试 编译 微服务 单元测试 技术债""",
    ),
    Phrase("databases", "数据库"): Field(
        "database dba 数据库",
        """sql postgres postgresql mysql sqlite redis mongodb clickhouse sharding deadlock
        replica slow_query foreign_key primary_key 索引 分库 分表 慢查询 死锁 主从""",
    ),
    Phrase("infrastructure", "运维"): Field(
        "devops sre sysadmin infrastructure site_reliability system_administrator 运维",
        """kubernetes k8s docker pod helm slurm aws azure gcp terraform ansible nginx linux dns
        cdn vpn outage downtime uptime server prometheus grafana load_balancer 集群 容器
        服务器 宕机 云服务 磁盘 负载均衡 告警 扩容 机房 带宽""",
    ),
    Phrase("security", "信息安全"): Field(
        """security cybersecurity infosec ciso pentester penetration_tester penetration_testing
        cryptographer hacker 信息安全 网络安全 安全工程师 安全专家 渗透 黑客 白帽""",
        """vulnerability cve malware phishing ransomware encryption encrypt cryptography
        password authentication firewall xss csrf tls jwt oauth mfa 2fa ddos attacker hacked
        backdoor sql_injection data_breach api_key 漏洞 加密 密码 密钥 防火墙 撞库 木马 勒索
        入侵 钓鱼邮件 攻击者 鉴权 泄露""",
    ),
    Phrase("medicine", "医学"): Field(
        """medicine medical doctor physician clinician nurse surgeon pharmacist cardiologist
        oncologist neurologist dermatologist pediatrician paediatrician radiologist 医学 医生
        医师 大夫 护士 药师 内科 外科 儿科""",
        """clinical patient disease diagnosis symptom drug dose dosage medication pill
        prescription vaccine cancer tumour tumor diabetes surgery antibiotic aspirin
        ibuprofen statin cholesterol fever cough headache migraine rash allergy infection
        pregnant asthma hospital mri blood_pressure blood_test chest_pain heart_attack 医疗
        医院 临床 患者 病人 疾病 诊断 症状 治疗 药物 吃药 用药 剂量 疫苗 癌症 肿瘤 糖尿病
        手术 血压 血糖 心脏 胸闷 发烧 咳嗽 感冒 头晕 过敏 怀孕 体检 副作用""",
    ),
    Phrase("psychology", "心理"): Field(
        """psychology psychologist psychiatrist psychotherapist therapist counsellor counselor
        心理""",
        """anxiety anxious depression depressed burnout burned_out burnt_out insomnia
        procrastinate lonely grief adhd panic_attack mental_health 焦虑 抑郁 失眠 情绪 拖延
        内耗 自卑 倦怠""",
    ),
    Phrase("fitness and diet", "健身与饮食"): Field(
        """fitness nutrition nutritionist dietitian personal_trainer running_coach 健身 营养
        私教""",
        """workout gym marathon squat deadlift cardio muscle calorie diet vitamin creatine
        lose_weight weight_loss 减肥 减脂 增肌 跑步 马拉松 深蹲 锻炼 热量 饮食""",
    ),
    Phrase("biology", "生物"): Field(
        """biology biologist microbiologist bioinformatics bioinformatician geneticist
        biochemist neuroscientist immunologist 生物""",
        """gene genome genomics dna rna pcr protein enzyme crispr bacteria antibody mutation
        cell_line cell_culture western_blot 基因 蛋白 细胞 测序 细菌 抗体 小鼠 转录""",
    ),
    Phrase("chemistry", "化学"): Field(
        "chemistry chemist biochemist electrochemistry 化学 化工",
        """chemical molecule molecular catalyst solvent polymer reagent titration nmr
        electrolyte chromatography 分子 催化 溶剂 聚合物 试剂 电解液 色谱 产率""",
    ),
    Phrase("physics", "物理"): Field(
        "physics physicist astrophysicist astronomer 物理 天文",
        """quantum qubit relativity thermodynamics optics photon electron laser plasma
        superconductor black_hole 量子 相对论 热力学 光学 激光 超导 黑洞""",
    ),
    Phrase("electronics", "电子硬件"): Field(
        """electronics firmware electrical_engineer hardware_engineer embedded_system 嵌入式
        硬件工程师 电子工程""",
        """pcb circuit voltage capacitor resistor microcontroller fpga arduino stm32 esp32 i2c
        solder 电路 电压 电容 电阻 单片机 固件 芯片 焊接""",
    ),
    Phrase("mathematics", "数学"): Field(
        "mathematics mathematician math 数学",
        """theorem lemma algebra calculus geometry topology conjecture eigenvalue polynomial
        convex prime_number 定理 引理 代数 几何 微积分 拓扑 特征值 不等式""",
    ),
    Phrase("finance", "财务"): Field(
        """finance financial cfo cpa accountant accounting bookkeeper economist economics
        investor banker venture_capital 财务 金融 会计 经济学 投资人 理财""",
        """tax vat invoice revenue profit invest investment valuation loan mortgage inflation
        payroll cash runway debt dividend pension etf fundraising burn_rate interest_rate
        index_fund stock_option balance_sheet cap_table term_sheet seed_round 税 发票 营收
        利润 投资 估值 贷款 房贷 融资 股票 股权 期权 基金 利率 现金流 报销 毛利 存款""",
    ),
    Phrase("marketing", "营销"): Field(
        "marketing marketer cmo copywriter advertising 营销 市场总监 广告",
        """brand advert ads seo sales pricing churn newsletter influencer conversion_rate
        landing_page social_media 品牌 推广 销售 定价 获客 转化率 投放 文案 涨粉 小红书 抖音""",
    ),
    Phrase("design", "界面设计"): Field(
        "designer ux ui 设计师 用户体验 交互设计",
        """usability accessibility typography font figma wireframe mockup icon navbar redesign
        dark_mode user_interface 界面 交互 字体 配色 按钮 图标 页面 弹窗 导航栏 可用性""",
    ),
    Phrase("hiring", "人事"): Field(
        "hr recruiter headhunter human_resources 人事 人力资源 猎头",
        """hire recruit salary employee layoff lay_off job_offer job_interview
        performance_review 招聘 招人 面试 薪酬 涨薪 员工 裁员 离职 绩效 简历 跳槽""",
    ),
    Phrase("teaching", "教学"): Field(
        "teacher tutor educator lecturer education pedagogy 教学 教师 老师 教育 班主任",
        """teach curriculum syllabus exam homework lecture classroom pupil lesson_plan
        high_school 课程 考试 高考 中考 升学 学生 备课 课堂 辅导 偏科""",
    ),
    Phrase("academic publishing", "学术发表"): Field(
        "professor area_chair journal_editor peer_reviewer 教授 导师 博导 审稿人",
        """manuscript rebuttal thesis dissertation preprint neurips icml iclr cvpr phd
        peer_review grant_proposal camera_ready 论文 投稿 审稿 期刊 顶会 拒稿 答辩 开题 读博""",
    ),
    Phrase("ethics", "伦理"): Field(
        "ethics ethicist bioethicist philosopher 伦理 哲学",
        "ethical unethical moral morally fairness irb informed_consent 道德 公平性 知情同意",
    ),
    Phrase("travel", "旅行"): Field(
        "travel_agent travel_writer travel_planner tour_guide 导游 旅行 旅游",
        """travel trip itinerary hotel hostel airline airport passport sightseeing vacation
        backpacking 签证 行程 酒店 机票 景点 民宿 自驾""",
    ),
    Phrase("cooking", "烹饪"): Field(
        "cook chef baker bakery pastry culinary 烹饪 厨师 大厨 主厨 烘焙",
        """bake bread sourdough dough cake flour yeast oven cuisine food croissant roast sauce
        soup steak pasta fry dessert marinate 面包 蛋糕 面团 面粉 酵母 烤箱 菜谱 食谱 做菜
        做饭 发酵 美食 红烧 炒菜 炖 火候 调料""",
    ),
}

# Words that say nothing of a subject, though questions and descriptions are full of them.
FILLER = """a about after again against all also an and answer any are as ask at bad be because been
    before best better between big both but by can care check choose could day did do does done
    down each else even ever every expert fail fast few find first for form from get give go goes
    good had has have held help here how i idea if in into is it its just keep know large last
    less let like long look made make many matter may me might model more most much must my need
    never new next no not now number of off on one only or other our out over own people person
    plan problem question rest right run same say see senior set shall she should show size slow
    small smallest so some specialist start still such take task team tell test than that the their
    them then there these they thing think this those time to too tried try turn two under up us
    use user very view want was way we well were what when where whether which while who why will
    with work would write year yes you your"""
FILLER_ZH = """我们 你们 他们 什么 怎么 怎样 如何 是否 应该 可以 可能 能否 需要 问题 专家 熟悉 擅长
    精通 了解 负责 一个 一下 哪个 这个 那个 还是 或者 以及 进行 使用 工作 方案 方面 模型 时候
    的 了 是 和 与 在 我 你 吗 呢 吧 请 把 被 很 也 都"""
